// The second pass of a large median: a radix selection on the planes that `median_planes` lays out.
// An invocation makes one quad.
//
// For each row of a square, a word marks the samples that begin with the bits found so far. So one
// `countOneBits` looks at a whole row, and time grows with the radius and not with its square.
// A vector holds the four results. REACH is a class: past the true radius nothing is marked.

#import window/channels
#const REACH
#param radius, words, word_shift
#input planes

const LINES = 2u * REACH + 1u;

fn medians_of_channel(spot: Spot, channel: u32) -> vec4u {
  let quad = u32(spot.quad) - params.first_quad;
  let word = quad >> params.word_shift;
  // Tied to the channel, or a compiler would keep every line's first marks in registers too.
  let offset = 4u * (quad - (word << params.word_shift)) + (channel & opaque_zero());
  let marks = vec4((2u << (2u * params.radius)) - 1u) << (offset + vec4(0u, 1u, 2u, 3u));
  let stride = i32(CHANNELS * BITS * params.words);
  let first = i32(spot.image * params.height) * stride + i32(channel * BITS * params.words + word);
  var candidates: array<vec4u, LINES>;
  @unroll for (var line = 0u; line < LINES; line++) {
    candidates[line] = select(vec4(0u), marks, abs(i32(line) - i32(REACH)) <= i32(params.radius));
  }
  // How many of the candidates are to lie above the median.
  var above = vec4(2u * params.radius * (params.radius + 1u));
  var medians = vec4(0u);
  var bit = 0u;
  loop {
    // This plane's word in the image's first row, its last, and that of the results.
    let top = first + i32(bit * params.words);
    let bottom = top + i32(params.height - 1u) * stride;
    let own = top + spot.row * stride;
    var words: array<u32, LINES>;
    var ones = vec4(0u);
    @unroll for (var line = 0u; line < LINES; line++) {
      words[line] = load_planes(u32(clamp(own + (i32(line) - i32(REACH)) * stride, top, bottom)));
      ones += countOneBits(candidates[line] & vec4(words[line]));
    }
    let is_set = ones > above;
    above = select(above - ones, above, is_set);
    medians = 2u * medians + vec4u(is_set);
    let flip = vec4u(is_set) - 1u;
    @unroll for (var line = 0u; line < LINES; line++) {
      candidates[line] &= vec4(words[line]) ^ flip;
    }
    bit += 1u;
    continuing { break if bit >= BITS + opaque_zero(); }
  }
  return medians;
}

fn filter_at(spot: Spot) {
  put_quad(spot, 0u, medians_of_quad(spot));
}
