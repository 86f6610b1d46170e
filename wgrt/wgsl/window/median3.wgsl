// The median of 3 x 3. Each column is sorted once, for the three results that have it. The median
// is then the middle one of the greatest low, the middle middle and the least high.

#import window/held
#import window/keys

fn middle_of(a: Keys, b: Keys, c: Keys) -> Keys { return max(min(a, b), min(max(a, b), c)); }

fn filter_held(spot: Spot) -> Quad {
  var lows: array<Keys, LINE>;
  var middles: array<Keys, LINE>;
  var highs: array<Keys, LINE>;
  @unroll for (var column = 0u; column < LINE; column++) {
    let a = keys_of(unpacked_x(held[0][column]));
    let b = keys_of(unpacked_x(held[1][column]));
    let c = keys_of(unpacked_x(held[2][column]));
    lows[column] = min(min(a, b), c);
    middles[column] = middle_of(a, b, c);
    highs[column] = max(max(a, b), c);
  }
  var pixels: Quad;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    // Two neighbouring results share the pair of columns from `pair`, and their work on it.
    const pair = lane / 2u * 2u + 1u;
    const own = lane + lane % 2u * 2u;
    let low = max(max(lows[pair], lows[pair + 1u]), lows[own]);
    let middle = middle_of(middles[pair], middles[pair + 1u], middles[own]);
    let high = min(min(highs[pair], highs[pair + 1u]), highs[own]);
    pixels[lane] = pixel_of(middle_of(low, middle, high));
  }
  return pixels;
}
