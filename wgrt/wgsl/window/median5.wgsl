// The median of 5 x 5, by a network of odd-even merges that the four results of a quad share.
//
// Each column is sorted, and neighbouring columns are merged in pairs. Two neighbouring results
// have four columns in common, and of those 20 samples only the middle 6 can be either's median.

#import window/held
#import window/channels

// Each of these merges two sorted lists: their even places, their odd places, and then the two.
fn merge_twos(a0: u32, a1: u32, b0: u32, b1: u32) -> array<u32, 4> {
  let even = max(a0, b0);
  let odd = min(a1, b1);
  return array(min(a0, b0), min(even, odd), max(even, odd), max(a1, b1));
}

fn merge_fives(a: array<u32, 5>, b: array<u32, 5>) -> array<u32, 10> {
  let outer = merge_twos(a[0], a[4], b[0], b[4]);
  let low = min(a[2], b[2]);
  let high = max(a[2], b[2]);
  let evens = array(
    min(outer[1], low), max(outer[1], low), min(outer[2], high), max(outer[2], high),
  );
  let odds = merge_twos(a[1], a[3], b[1], b[3]);
  var merged: array<u32, 10>;
  merged[0] = outer[0];
  @unroll for (var at = 0u; at < 4u; at++) {
    merged[2u * at + 1u] = min(evens[at], odds[at]);
    merged[2u * at + 2u] = max(evens[at], odds[at]);
  }
  merged[9] = outer[3];
  return merged;
}

fn middle_of_tens(a: array<u32, 10>, b: array<u32, 10>) -> array<u32, 6> {
  let evens = merge_fives(array(a[0], a[2], a[4], a[6], a[8]), array(b[0], b[2], b[4], b[6], b[8]));
  let odds = merge_fives(array(a[1], a[3], a[5], a[7], a[9]), array(b[1], b[3], b[5], b[7], b[9]));
  var middle: array<u32, 6>;
  @unroll for (var at = 0u; at < 3u; at++) {
    middle[2u * at] = min(evens[at + 4u], odds[at + 3u]);
    middle[2u * at + 1u] = max(evens[at + 4u], odds[at + 3u]);
  }
  return middle;
}

fn sort_five(a: array<u32, 5>) -> array<u32, 5> {
  let four = merge_twos(min(a[0], a[1]), max(a[0], a[1]), min(a[2], a[3]), max(a[2], a[3]));
  var sorted: array<u32, 5>;
  sorted[4] = a[4];
  @unroll for (var at = 0u; at < 4u; at++) {
    sorted[at] = min(four[at], sorted[4]);
    sorted[4] = max(four[at], sorted[4]);
  }
  return sorted;
}

fn median_of_eleven(six: array<u32, 6>, five: array<u32, 5>) -> u32 {
  var median = six[5];
  @unroll for (var at = 0u; at < 5u; at++) { median = min(median, max(six[4u - at], five[at])); }
  return median;
}

fn medians_of_channel(spot: Spot, channel: u32) -> vec4u {
  var columns: array<array<u32, 5>, LINE>;
  @unroll for (var column = 0u; column < LINE; column++) {
    var keys: array<u32, 5>;
    @unroll for (var line = 0u; line < 5u; line++) {
      keys[line] = key_of_sample(held[line][column], channel);
    }
    columns[column] = sort_five(keys);
  }
  let centre = merge_fives(columns[3], columns[4]);
  let left = middle_of_tens(merge_fives(columns[1], columns[2]), centre);
  let right = middle_of_tens(centre, merge_fives(columns[5], columns[6]));
  return vec4(
    median_of_eleven(left, columns[0]),
    median_of_eleven(left, columns[5]),
    median_of_eleven(right, columns[2]),
    median_of_eleven(right, columns[7]),
  );
}

fn filter_held(spot: Spot) -> Quad { return medians_of_quad(spot); }
