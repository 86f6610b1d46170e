// Adds to the f32 image `y` what one part of a colour table gives each pixel of `x`. A table that
// is past the binding limit takes one such launch for each part. A quad per invocation.

#import image/read
#import image/write
#import image/alpha

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let quad = (workgroup.x + params.origin.x) * THREADS + thread;
  if 4u * quad >= params.pixels {
    return;
  }
  let pixels = unpacked_quad(read_quad(quad));
  var sums = earlier_sums(4u * quad);
  @unroll for (var index = 0u; index < 4u; index++) {
    let colour = select(pixels[index].rgb, pixels[index].rrr, CHANNELS < 3u);
    sums[index] += vec4(look_up_part(colour), 0.0);
  }
  write_pixels(4u * quad, 4u, sums);
}
