// How a large median's two passes lay out bit planes, and the keys whose bits they hold.
//
// Each row of x has CHANNELS * BITS planes of `words` words, from the highest bit of the first
// channel. Word n has that bit of 32 pixels, from `radius` before the quad `n << word_shift` of the
// results. Words overlap, so that one holds all that a quad needs of a row.

#import window/tile
#import window/keys
#const CHANNELS, BITS
#param words

// The first word of the row that is `dy` below `spot`.
fn planes_start(spot: Spot, dy: i32) -> u32 {
  let row = u32(clamp(spot.row + dy, 0, i32(params.height) - 1));
  return (spot.image * params.height + row) * (CHANNELS * BITS) * params.words;
}

fn short_keys_of(pixel: vec4f) -> Keys {
  if HAS_FLOATS { return keys_of(pixel); } else { return integers(pixel); }
}

fn pixel_of_short(keys: Keys) -> vec4f {
  if HAS_FLOATS { return pixel_of(keys); } else { return vec4f(vec4i(keys)); }
}
