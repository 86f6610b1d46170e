// Reads back the quad of f32 sums at pixel `first` of `y`, for a launch that adds to them.

fn earlier_sums(first: u32) -> Quad {
  var samples: array<f32, 16>;
  @unroll for (var part = 0u; part < OUT_CHANNELS; part++) {
    let four = load4_y(first / 4u * OUT_CHANNELS + part);
    @unroll for (var index = 0u; index < 4u; index++) {
      samples[4u * part + index] = bitcast<f32>(four[index]);
    }
  }
  var pixels: Quad;
  @unroll for (var index = 0u; index < 4u; index++) {
    @unroll for (var channel = 0u; channel < OUT_CHANNELS; channel++) {
      const place = select(channel, 3u * channel, OUT_CHANNELS == 2u);
      pixels[index][place] = samples[index * OUT_CHANNELS + channel];
    }
  }
  return pixels;
}
