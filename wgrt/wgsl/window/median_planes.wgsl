// The first pass of a large median: the keys of x as bit planes.
//
// Each row of x gets CHANNELS * BITS planes of `words` words, from the highest bit of the first
// channel. Word n has that bit of up to 32 pixels, from `radius` before the quad `n << word_shift`
// of the results. Words overlap, so that one holds all that a quad needs of a row.
//
// An invocation makes one word of each plane of a row, 8 planes of each channel at a time. Its spot
// counts words where others count quads.

#import window/tile
#import window/keys
#const CHANNELS, BITS
#param radius, words, word_shift
#output planes

fn short_keys_of(pixel: vec4f) -> Keys {
  if HAS_FLOATS { return keys_of(pixel); } else { return integers(pixel); }
}

fn filter_at(spot: Spot) {
  let word = u32(spot.quad) - params.first_quad;
  let left = 4 * i32(params.first_quad + (word << params.word_shift)) - i32(params.radius);
  let start = row_start(spot, 0);
  let planes_before = (spot.image * params.height + u32(spot.row)) * (CHANNELS * BITS);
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
        let plane = planes_before + channel * BITS + first + bit;
        store_planes(plane * params.words + word, bits[bit][lane]);
      }
    }
    first += 8u;
    continuing { break if first >= BITS; }
  }
}
