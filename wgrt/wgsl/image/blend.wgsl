// Moves each colour of `x` towards that of `sums`, an f32 image whose rows are `pitch` pixels
// apart. This ends the unsharp masks and look-ups that take several passes. A quad per invocation.

#import image/read
#import image/write
#import image/alpha

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let quad = (workgroup.x + params.origin.x) * THREADS + thread;
  let first = 4u * quad;
  if first >= params.pixels {
    return;
  }
  var pixels = unpacked_quad(read_quad(quad));
  @unroll for (var index = 0u; index < 4u; index++) {
    let pixel = min(first + index, params.pixels - 1u);
    let at = (pixel + pixel / params.width * (params.pitch - params.width)) * SUM_CHANNELS;
    var sum: vec4f;
    @unroll for (var channel = 0u; channel < SUM_CHANNELS; channel++) {
      sum[select(channel, 3u * channel, SUM_CHANNELS == 2u)] = load_sums(at + channel);
    }
    if SUM_CHANNELS % 2u == 0u {
      sum = unweighted(sum);
    }
    if CHANNELS < SUM_CHANNELS {
      pixels[index] = pixels[index].rrra;
    }
    pixels[index] = blended(pixels[index], sum.rgb * params.scale, params.share);
  }
  write_pixels(first, params.pixels - first, pixels);
}
