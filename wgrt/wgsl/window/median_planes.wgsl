// The first pass of a large median: x as bit planes. An invocation makes one word of each plane of
// a row, 8 planes of each channel at a time. Its spot counts words where others count quads.

#import window/planes
#param radius, word_shift
#output planes

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let invocation = invocation_of(workgroup, thread);
  if is_surplus(invocation) {
    return;
  }
  let spot = spot_of(invocation);
  let word = u32(spot.quad) - params.first_quad;
  let left = 4 * i32(params.first_quad + (word << params.word_shift)) - i32(params.radius);
  let start = row_start(spot, 0);
  var first = 0u;
  loop {
    var bits = array<vec4u, 8>();
    // No result reads further.
    var at = (4u << params.word_shift) + 2u * params.radius;
    loop {
      at -= 1u;
      let byte = short_keys_of(pixel_in_row(start, left + i32(at))) >> vec4(BITS - 8u - first);
      @unroll for (var bit = 0u; bit < 8u; bit++) {
        bits[bit] = (bits[bit] << vec4(1u)) | ((byte >> vec4(7u - bit)) & vec4(1u));
      }
      continuing { break if at == 0u; }
    }
    @unroll for (var channel = 0u; channel < CHANNELS; channel++) {
      const lane = select(channel, 3u * channel, CHANNELS == 2u);
      @unroll for (var bit = 0u; bit < 8u; bit++) {
        let plane = channel * BITS + first + bit;
        store_planes(planes_start(spot, 0) + plane * params.words + word, bits[bit][lane]);
      }
    }
    first += 8u;
    continuing { break if first >= BITS; }
  }
}
