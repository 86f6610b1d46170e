// Writes the image `y`, whose pixels have OUT_CHANNELS samples of OUT_BITS bits.
//
// Each pixel first goes through `steps`, the colour filters that have been fused into this shader.

const OUT_PIXEL_BITS = OUT_CHANNELS * OUT_BITS;
const OUT_QUAD_LENGTH = OUT_PIXEL_BITS / 8u;
const OUT_MASK = 0xffffffffu >> (32u - OUT_BITS);
const PEAK = select(f32(OUT_MASK), 1.0, OUT_BITS == 32u);

// Whole numbers below 2^16 as integers. Adding 2^23 leaves them in the low bits, which on lavapipe
// is many times faster than a conversion. A NaN gives some number in the same range.
fn integers(whole: vec4f) -> vec4u { return bitcast<vec4u>(whole + 0x1p23f) & vec4(0xffffu); }

// The pixel as it would be read back after being written.
fn settled(pixel: vec4f) -> vec4f {
  if OUT_BITS == 32u {
    return pixel;
  }
  return clamp(floor(pixel + 0.5), vec4(0.0), vec4(PEAK));
}

// Writes `count` pixels from `first`. Unless RAGGED, they are an aligned quad. Otherwise they
// start a word, and their last word holds nobody else's pixels.
fn write_pixels(first: u32, count: u32, pixels: Quad) {
  var words: array<u32, 16>;
  @unroll for (var index = 0u; index < 4u; index++) {
    var pixel = steps(pixels[index]);
    if OUT_CHANNELS == 2u {
      pixel.y = pixel.a;
    }
    var samples = bitcast<vec4u>(pixel);
    if OUT_BITS < 32u {
      samples = integers(settled(pixel)) & vec4(OUT_MASK);
    }
    @unroll for (var channel = 0u; channel < OUT_CHANNELS; channel++) {
      const bit = index * OUT_PIXEL_BITS + channel * OUT_BITS;
      words[bit / 32u] |= samples[channel] << (bit % 32u);
    }
  }
  let start = first / 4u * OUT_QUAD_LENGTH + first % 4u * OUT_QUAD_LENGTH / 4u;
  if RAGGED || OUT_QUAD_LENGTH % 4u != 0u {
    @unroll for (var word = 0u; word < OUT_QUAD_LENGTH; word++) {
      if !RAGGED || 32u * word < count * OUT_PIXEL_BITS {
        output_word(start + word, words[word]);
      }
    }
  } else {
    @unroll for (var part = 0u; part < OUT_QUAD_LENGTH / 4u; part++) {
      const at = 4u * part;
      let four = array(words[at], words[at + 1u], words[at + 2u], words[at + 3u]);
      output_four(start / 4u + part, four);
    }
  }
}
