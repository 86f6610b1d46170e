// Reads the image `x`, whose pixels have CHANNELS samples of BITS bits.
//
// Four pixels, a quad, fill whole words in every format. A `Raw` is one pixel's bits, from bit 0.
// Unpacked, it is (red, green, blue, alpha) or (grey, 0, 0, alpha), from 0 to the dtype's peak.

alias Raw = vec4u;
alias Quad = array<vec4f, 4>;

const PIXEL_BITS = CHANNELS * BITS;
const PIXEL_LENGTH = (PIXEL_BITS + 31u) / 32u;
const QUAD_LENGTH = PIXEL_BITS / 8u;
const IS_PACKED = PIXEL_BITS % 32u != 0u;

// The 32 bits that start at bit `shift` of `low`.
fn funnel(low: u32, high: u32, shift: u32) -> u32 {
  return (low >> shift) | ((high << 1u) << (31u - shift));
}

fn bounded_word(at: u32) -> u32 { return input_word(min(at, params.last_word)); }

fn split(words: array<u32, 17>) -> array<Raw, 4> {
  var raw: array<Raw, 4>;
  @unroll for (var pixel = 0u; pixel < 4u; pixel++) {
    @unroll for (var word = 0u; word < PIXEL_LENGTH; word++) {
      const bit = pixel * PIXEL_BITS + 32u * word;
      if bit % 32u + PIXEL_BITS - 32u * word > 32u {
        raw[pixel][word] = funnel(words[bit / 32u], words[bit / 32u + 1u], bit % 32u);
      } else {
        raw[pixel][word] = words[bit / 32u] >> (bit % 32u);
      }
    }
  }
  return raw;
}

// The pixels from `4 * quad`. Those past the end of the image are arbitrary.
fn read_quad(quad: u32) -> array<Raw, 4> {
  var words: array<u32, 17>;
  if IS_PACKED {
    @unroll for (var word = 0u; word < QUAD_LENGTH; word++) {
      words[word] = bounded_word(quad * QUAD_LENGTH + word);
    }
  } else {
    @unroll for (var part = 0u; part < QUAD_LENGTH / 4u; part++) {
      let four = input_four(min(quad * PIXEL_LENGTH + part, params.last_word / 4u));
      @unroll for (var word = 0u; word < 4u; word++) { words[4u * part + word] = four[word]; }
    }
  }
  return split(words);
}

// Four pixels from any pixel.
fn read_run(first: u32) -> array<Raw, 4> {
  var words: array<u32, 17>;
  if IS_PACKED {
    let byte = first * QUAD_LENGTH;
    var low = bounded_word(byte / 4u);
    @unroll for (var word = 0u; word < QUAD_LENGTH; word++) {
      let high = bounded_word(byte / 4u + word + 1u);
      words[word] = funnel(low, high, byte % 4u * 8u);
      low = high;
    }
  } else {
    @unroll for (var word = 0u; word < QUAD_LENGTH; word++) {
      words[word] = bounded_word(first * PIXEL_LENGTH + word);
    }
  }
  return split(words);
}

fn read_pixel(index: u32) -> Raw {
  if PIXEL_BITS == 128u {
    let four = input_four(index);
    return Raw(four[0], four[1], four[2], four[3]);
  }
  if PIXEL_BITS <= 16u {
    let byte = index * QUAD_LENGTH;
    return Raw(input_word(byte / 4u) >> (byte % 4u * 8u), 0u, 0u, 0u);
  }
  // The compiler drops the loads of the other three.
  return read_run(index)[0];
}

fn unpacked(raw: Raw) -> vec4f {
  var samples: vec4f;
  @unroll for (var channel = 0u; channel < CHANNELS; channel++) {
    let word = raw[channel * BITS / 32u];
    if BITS == 32u {
      samples[channel] = bitcast<f32>(word);
    } else {
      // Through i32, because x86 converts unsigned integers slowly.
      const mask = 0xffffffffu >> (32u - BITS);
      samples[channel] = f32(i32((word >> (channel * BITS % 32u)) & mask));
    }
  }
  if CHANNELS == 2u {
    return vec4(samples.x, 0.0, 0.0, samples.y);
  }
  return samples;
}

fn unpacked_quad(raw: array<Raw, 4>) -> Quad {
  return Quad(unpacked(raw[0]), unpacked(raw[1]), unpacked(raw[2]), unpacked(raw[3]));
}
