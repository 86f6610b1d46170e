// A convolution of one channel by a square kernel. Each invocation walks its run of pixels down a
// band of `params.band_rows` output rows, with the weights and the last TAPS stretches of the image
// in registers, so that it loads each of them once.

#import conv2d/runs
#const THREADS
#param band_rows, depth
#input w

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let top = find_run(group.x * THREADS + thread) * vec2(1u, params.band_rows);
  if top.y >= params.out_height { return; }
  let first_weight = (filters_before(group.z) + group.y) * params.depth;
  var weights: array<T, TAPS * TAPS>;
  @unroll for (var k = 0u; k < TAPS * TAPS; k++) { weights[k] = load_w(first_weight + k); }

  var window: array<array<T, STRETCH>, TAPS>;
  // Counted from the band's first row of the image.
  var line = 0u;
  for (var row = 0u; row < params.band_rows; row++) {
    for (; line < row * params.stride_y + TAPS; line++) {
      @unroll for (var later = 1u; later < TAPS; later++) { window[later - 1u] = window[later]; }
      window[TAPS - 1u] = load_stretch(group.z, top, vec3(0u, line, 0u));
    }
    if top.y + row >= params.out_height { continue; }
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      var sums = Quad();
      @unroll_if_quick for (var k = 0u; k < TAPS * TAPS; k++) {
        @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
          let pixel = window[k / TAPS][(4u * quad + lane) * STRIDE + k % TAPS];
          sums[lane] = mul_add_T(weights[k], pixel, sums[lane]);
        }
      }
      put(group.z, group.y, top + vec2(0u, row), quad, sums);
    }
  }
}
