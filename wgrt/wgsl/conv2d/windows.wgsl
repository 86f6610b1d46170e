// A convolution by sliding windows, for groups with few filters. Each invocation keeps FILTERS
// filters of its run of pixels in registers. A workgroup has one set of filters, so all its
// invocations read the same weight at the same time.

#import conv2d/runs
#const THREADS, FILTERS
#param depth
#input w

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let run = find_run(group.x * THREADS + thread);
  if run.y >= params.out_height { return; }
  let first = group.y * FILTERS;
  let before = filters_before(group.z);

  var sums: array<array<Quad, QUADS>, FILTERS>;
  var tap = vec3(0u);
  for (var k = 0u; k < params.depth; k += TAPS) {
    let stretch = load_stretch(group.z, run, tap);
    tap = next_taps(tap);
    @unroll for (var own = 0u; own < FILTERS; own++) {
      // Past the end, the last filter is computed again and not stored.
      let weights = (before + min(first + own, params.filters - 1u)) * params.depth + k;
      @unroll_if_quick for (var step = 0u; step < TAPS; step++) {
        let weight = load_w(weights + step);
        @unroll_if_quick for (var pixel = 0u; pixel < PIXELS; pixel++) {
          let sum = &sums[own][pixel / 4u][pixel % 4u];
          *sum = mul_add_T(weight, stretch[pixel * STRIDE + step], *sum);
        }
      }
    }
  }

  // A loop that shifts the filters up compiles the store, and all that is fused to it, only once.
  for (var own = first; own < min(first + FILTERS, params.filters); own++) {
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      put(group.z, own, run, quad, sums[0][quad]);
    }
    @unroll for (var later = 1u; later < FILTERS; later++) { sums[later - 1u] = sums[later]; }
  }
}
