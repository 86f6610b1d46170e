// A convolution by sliding windows, for groups with few filters or few channels. Each invocation
// keeps FILTERS filters of PIXELS neighbouring pixels in registers. For each row of taps it loads
// one stretch of the image, which all TAPS taps share; a wide or dilated kernel takes its taps one
// at a time. A workgroup has one set of filters, so all its invocations read the same weight.

alias Quad = array<T, 4>;

const STRETCH = (PIXELS - 1u) * STRIDE + TAPS;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let runs = (params.out_width + PIXELS - 1u) / PIXELS;
  let index = group.x * THREADS + thread;
  let out_y = index / runs;
  if out_y >= params.out_height { return; }
  let out_x = (index - out_y * runs) * PIXELS;
  // z counts (image, group of channels).
  let first_filter = group.y * FILTERS;
  let filters_before = group.z % params.groups * params.filters;
  let depth = params.channels * params.taps_y * params.taps_x;

  var weights: array<u32, FILTERS>;
  var sums: array<array<T, PIXELS>, FILTERS>;
  @unroll for (var own = 0u; own < FILTERS; own++) {
    weights[own] = (filters_before + min(first_filter + own, params.filters - 1u)) * depth;
  }
  var tap = vec3(0u);  // column, row, channel
  for (var k = 0u; k < depth; k += TAPS) {
    // Coordinates in the padding above or to the left wrap around.
    let y = out_y * params.stride_y + tap.y * params.dilation_y - params.top;
    let left = out_x * params.stride_x + tap.x * params.dilation_x - params.left;
    let line = ((group.z * params.channels + tap.z) * params.height + y) * params.width;
    var stretch: array<T, STRETCH>;
    @unroll for (var place = 0u; place < STRETCH; place++) {
      // Single taps have a STRIDE of 1, whatever the convolution's.
      let x = left + place * select(1u, params.stride_x, TAPS == 1u);
      let is_inside = (x < params.width) & (y < params.height);
      stretch[place] = select(T(), load_x(select(0u, line + x, is_inside)), is_inside);
    }
    @unroll for (var own = 0u; own < FILTERS; own++) {
      @unroll for (var step = 0u; step < TAPS; step++) {
        let weight = load_w(weights[own] + k + step);
        @unroll for (var pixel = 0u; pixel < PIXELS; pixel++) {
          sums[own][pixel] = mul_add_T(weight, stretch[pixel * STRIDE + step], sums[own][pixel]);
        }
      }
    }
    tap.x += TAPS;
    if tap.x == params.taps_x { tap = vec3(0u, tap.y + 1u, tap.z); }
    if tap.y == params.taps_y { tap = vec3(0u, 0u, tap.z + 1u); }
  }

  // A loop that shifts the filters up compiles the store, and all that is fused to it, only once.
  for (var own = first_filter; own < min(first_filter + FILTERS, params.filters); own++) {
    let line = ((group.z * params.filters + own) * params.out_height + out_y) * params.out_width;
    @unroll for (var quad = 0u; quad < PIXELS / 4u; quad++) {
      var values: Quad;
      @unroll for (var lane = 0u; lane < 4u; lane++) {
        values[lane] = biased(sums[0][4u * quad + lane], filters_before + own);
      }
      let x = out_x + 4u * quad;
      if x < params.out_width { put_run_y(line + x, params.out_width - x, values); }
    }
    @unroll for (var later = 1u; later < FILTERS; later++) { sums[later - 1u] = sums[later]; }
  }
}
