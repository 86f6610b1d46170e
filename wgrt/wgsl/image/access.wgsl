// Reads and writes the image S, whose pixels have CHANNELS_S samples of BITS_S bits, through its
// 32-bit words. Four pixels, a quad, fill whole words in every format.
//
// If PACKED_S, neighbours share words, and otherwise a quad is whole vectors of words. With
// IS_VECTOR_S, so is one pixel. With MAY_OVERRUN_S, a short last quad may pass the binding's end.
// With IN_PAIRS_S, a packed quad is whole 64-bit words, and moves in those.

#type S
#const CHANNELS_S, BITS_S, FLOATS_S, PACKED_S, IS_VECTOR_S, MAY_OVERRUN_S, IN_PAIRS_S
#param last_word_S
#input S_words
#output S_words

const PIXEL_BITS_S = CHANNELS_S * BITS_S;
// In words, of which a quad has as many as a pixel has bytes.
const PIXEL_LENGTH_S = (PIXEL_BITS_S + 31u) / 32u;
const QUAD_LENGTH_S = PIXEL_BITS_S / 8u;
const MASK_S = 0xffffffffu >> (32u - BITS_S);

fn word_of_S(at: u32) -> u32 { return load_S_words(min(at, params.last_word_S)); }

fn split_S(words: array<u32, 17>) -> array<Raw, 4> {
  var raw: array<Raw, 4>;
  @unroll for (var pixel = 0u; pixel < 4u; pixel++) {
    @unroll for (var word = 0u; word < PIXEL_LENGTH_S; word++) {
      const bit = pixel * PIXEL_BITS_S + 32u * word;
      if bit % 32u + PIXEL_BITS_S - 32u * word > 32u {
        raw[pixel][word] = funnel(words[bit / 32u], words[bit / 32u + 1u], bit % 32u);
      } else {
        raw[pixel][word] = words[bit / 32u] >> (bit % 32u);
      }
    }
  }
  return raw;
}

// The pixels from `4 * quad`, which is inside the image. Those past its end are arbitrary.
fn raw4_S(quad: u32) -> array<Raw, 4> {
  var words: array<u32, 17>;
  if PACKED_S {
    if IN_PAIRS_S {
      @unroll for (var part = 0u; part < QUAD_LENGTH_S / 2u; part++) {
        let two = load2_S_words(quad * (QUAD_LENGTH_S / 2u) + part);
        words[2u * part] = two[0];
        words[2u * part + 1u] = two[1];
      }
    } else {
      @unroll for (var word = 0u; word < QUAD_LENGTH_S; word++) {
        var at = quad * QUAD_LENGTH_S + word;
        if MAY_OVERRUN_S { at = min(at, params.last_word_S); }
        words[word] = load_S_words(at);
      }
    }
  } else {
    @unroll for (var part = 0u; part < QUAD_LENGTH_S / 4u; part++) {
      var at = quad * PIXEL_LENGTH_S + part;
      if MAY_OVERRUN_S { at = min(at, params.last_word_S / 4u); }
      let four = load4_S_words(at);
      @unroll for (var word = 0u; word < 4u; word++) { words[4u * part + word] = four[word]; }
    }
  }
  return split_S(words);
}

// Four pixels from any pixel.
fn raw_run_S(first: u32) -> array<Raw, 4> {
  var words: array<u32, 17>;
  if PACKED_S {
    let byte = first * QUAD_LENGTH_S;
    var low = word_of_S(byte / 4u);
    @unroll for (var word = 0u; word < QUAD_LENGTH_S; word++) {
      let high = word_of_S(byte / 4u + word + 1u);
      words[word] = funnel(low, high, byte % 4u * 8u);
      low = high;
    }
  } else {
    @unroll for (var word = 0u; word < QUAD_LENGTH_S; word++) {
      words[word] = word_of_S(first * PIXEL_LENGTH_S + word);
    }
  }
  return split_S(words);
}

fn unpacked_S(raw: Raw) -> vec4f {
  var samples: vec4f;
  @unroll for (var channel = 0u; channel < CHANNELS_S; channel++) {
    const lane = select(channel, 3u * channel, CHANNELS_S == 2u);
    let word = raw[channel * BITS_S / 32u];
    if FLOATS_S {
      samples[lane] = bitcast<f32>(word);
    } else {
      // Through i32, because x86 converts unsigned integers slowly.
      samples[lane] = f32(i32((word >> (channel * BITS_S % 32u)) & MASK_S));
    }
  }
  return samples;
}

fn load_S(at: u32) -> vec4f {
  if IS_VECTOR_S {
    let four = load4_S_words(at);
    return unpacked_S(Raw(four[0], four[1], four[2], four[3]));
  } else {
    if PIXEL_BITS_S <= 16u {
      let byte = at * QUAD_LENGTH_S;
      return unpacked_S(Raw(word_of_S(byte / 4u) >> (byte % 4u * 8u), 0u, 0u, 0u));
    }
    // The compiler drops the loads of the other three.
    return unpacked_S(raw_run_S(at)[0]);
  }
}

fn load4_S(quad: u32) -> array<vec4f, 4> {
  let raw = raw4_S(quad);
  return array(unpacked_S(raw[0]), unpacked_S(raw[1]), unpacked_S(raw[2]), unpacked_S(raw[3]));
}

fn packed_S(pixels: array<vec4f, 4>) -> array<u32, 16> {
  var words: array<u32, 16>;
  @unroll for (var index = 0u; index < 4u; index++) {
    var samples = bitcast<vec4u>(pixels[index]);
    if !FLOATS_S {
      samples = integers(rounded_pixel(pixels[index], f32(MASK_S))) & vec4(MASK_S);
    }
    @unroll for (var channel = 0u; channel < CHANNELS_S; channel++) {
      const lane = select(channel, 3u * channel, CHANNELS_S == 2u);
      const bit = index * PIXEL_BITS_S + channel * BITS_S;
      words[bit / 32u] |= samples[lane] << (bit % 32u);
    }
  }
  return words;
}

fn store4_S(quad: u32, pixels: array<vec4f, 4>) {
  let words = packed_S(pixels);
  if PACKED_S {
    if IN_PAIRS_S {
      @unroll for (var part = 0u; part < QUAD_LENGTH_S / 2u; part++) {
        let two = array(words[2u * part], words[2u * part + 1u]);
        store2_S_words(quad * (QUAD_LENGTH_S / 2u) + part, two);
      }
    } else {
      @unroll for (var word = 0u; word < QUAD_LENGTH_S; word++) {
        let at = quad * QUAD_LENGTH_S + word;
        var is_inside = true;
        if MAY_OVERRUN_S { is_inside = at <= params.last_word_S; }
        if is_inside { store_S_words(at, words[word]); }
      }
    }
  } else {
    @unroll for (var part = 0u; part < QUAD_LENGTH_S / 4u; part++) {
      const first = 4u * part;
      let four = array(words[first], words[first + 1u], words[first + 2u], words[first + 3u]);
      let at = quad * PIXEL_LENGTH_S + part;
      var is_inside = true;
      if MAY_OVERRUN_S { is_inside = 4u * at <= params.last_word_S; }
      if is_inside { store4_S_words(at, four); }
    }
  }
}

// Stores at most `count` pixels from any pixel. They must not be PACKED_S.
fn store_run_S(first: u32, count: u32, pixels: array<vec4f, 4>) {
  let words = packed_S(pixels);
  @unroll for (var word = 0u; word < QUAD_LENGTH_S; word++) {
    if word < count * PIXEL_LENGTH_S { store_S_words(first * PIXEL_LENGTH_S + word, words[word]); }
  }
}
