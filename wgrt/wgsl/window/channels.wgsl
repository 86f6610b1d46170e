// For medians that take one channel at a time, which saves registers. A pixel has CHANNELS samples
// of BITS bits, and a sample's key has no more bits than that.

#import window/tile
#import window/keys
#const CHANNELS, BITS
#needs medians_of_channel

fn key_of_sample(raw: Raw, channel: u32) -> u32 {
  var word = raw[0];
  @unroll for (var at = 1u; at < (CHANNELS * BITS + 31u) / 32u; at++) {
    word = select(word, raw[at], channel * BITS / 32u == at);
  }
  if HAS_FLOATS {
    return keys_of(vec4(bitcast<f32>(word))).x;
  } else {
    return (word >> (channel * BITS % 32u)) & (0xffffffffu >> (32u - BITS));
  }
}

// `medians_of_channel` gives the keys of a quad's four results.
fn medians_of_quad(spot: Spot) -> Quad {
  var keys = array<Keys, 4>();
  var channel = 0u;
  loop {
    let medians = medians_of_channel(spot, channel);
    let is_own = vec4(0u, 1u, 2u, 3u) == vec4(select(channel, 3u * channel, CHANNELS == 2u));
    @unroll for (var at = 0u; at < 4u; at++) {
      keys[at] = select(keys[at], vec4(medians[at]), is_own);
    }
    channel += 1u;
    continuing { break if channel >= CHANNELS + opaque_zero(); }
  }
  var pixels: Quad;
  @unroll for (var at = 0u; at < 4u; at++) {
    if HAS_FLOATS { pixels[at] = pixel_of(keys[at]); } else { pixels[at] = vec4f(vec4i(keys[at])); }
  }
  return pixels;
}
