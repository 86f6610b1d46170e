// Runs the colour filters in `steps` on every pixel, `run` quads per invocation.
//
// If PITCHED, the rows of `x` are `pitch` pixels apart, and this also closes the gaps.
// If WEIGHTED, `x` holds a filter's sums.

#import image/read
#import image/write
#import image/alpha

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  var quad = (workgroup.x + params.origin.x) * THREADS * params.run + thread;
  let stop = min(quad + THREADS * params.run, (params.pixels + 3u) / 4u);
  if quad >= stop {
    return;
  }
  // Tested last, because lavapipe runs the body of a `for` once more with every lane off.
  loop {
    filter_quad(quad);
    quad += THREADS;
    continuing { break if quad >= stop; }
  }
}

fn filter_quad(quad: u32) {
  let first = 4u * quad;
  var raw: array<Raw, 4>;
  if PITCHED {
    let gap = params.pitch - params.width;
    let row = first / params.width;
    if first + 4u <= (row + 1u) * params.width {
      raw = read_run(first + row * gap);
    } else {
      @unroll for (var index = 0u; index < 4u; index++) {
        let at = min(first + index, params.pixels - 1u);
        raw[index] = read_pixel(at + at / params.width * gap);
      }
    }
  } else {
    raw = read_quad(quad);
  }
  var pixels = unpacked_quad(raw);
  if WEIGHTED {
    @unroll for (var index = 0u; index < 4u; index++) { pixels[index] = unweighted(pixels[index]); }
  }
  write_pixels(first, params.pixels - first, pixels);
}
