// The second pass of a large median: a radix selection on bit planes. An invocation makes one quad.
//
// For each row of a square, a word marks the samples that begin with the bits found so far. So one
// `countOneBits` looks at a whole row, and time grows with the radius and not with its square.
// A vector holds the four results. REACH is a class: past the true radius nothing is marked.

#import window/planes
#const REACH
#param radius, word_shift
#input planes

const LINES = 2u * REACH + 1u;

// `first` is the word of the channel's highest plane, within a row. `marks` is a row of the square.
fn select_medians(spot: Spot, first: u32, marks: vec4u) -> vec4u {
  var candidates: array<vec4u, LINES>;
  @unroll for (var line = 0u; line < LINES; line++) {
    candidates[line] = select(vec4(0u), marks, abs(i32(line) - i32(REACH)) <= i32(params.radius));
  }
  // How many of the candidates are to lie above the median.
  var above = vec4(2u * params.radius * (params.radius + 1u));
  var medians = vec4(0u);
  var bit = 0u;
  loop {
    var words: array<u32, LINES>;
    var ones = vec4(0u);
    @unroll for (var line = 0u; line < LINES; line++) {
      let start = planes_start(spot, i32(line) - i32(REACH));
      words[line] = load_planes(start + first + bit * params.words);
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

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let invocation = invocation_of(workgroup, thread);
  if is_surplus(invocation) {
    return;
  }
  let spot = spot_of(invocation);
  let quad = u32(spot.quad) - params.first_quad;
  let word = quad >> params.word_shift;
  let offsets = 4u * (quad - (word << params.word_shift)) + vec4(0u, 1u, 2u, 3u);
  let marks = vec4((2u << (2u * params.radius)) - 1u) << offsets;
  var keys: array<Keys, 4>;
  var channel = 0u;
  loop {
    let medians = select_medians(spot, channel * BITS * params.words + word, marks);
    let is_own = vec4(0u, 1u, 2u, 3u) == vec4(select(channel, 3u * channel, CHANNELS == 2u));
    @unroll for (var at = 0u; at < 4u; at++) {
      keys[at] = select(keys[at], vec4(medians[at]), is_own);
    }
    channel += 1u;
    continuing { break if channel >= CHANNELS + opaque_zero(); }
  }
  var pixels: Quad;
  @unroll for (var at = 0u; at < 4u; at++) { pixels[at] = pixel_of_short(keys[at]); }
  put_quad(spot, 0u, pixels);
}
