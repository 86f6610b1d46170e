// What the convolutions that slide windows share. Each invocation takes a run of PIXELS output
// pixels in a row, and z counts (image, group of channels). For each row of taps it loads one stretch
// of the image, which TAPS taps share.

#import run_store S=y
#type T
#const PIXELS, TAPS, STRIDE, HAS_BIAS
#param channels, height, width, out_height, out_width, groups, filters
#param taps_x, taps_y, stride_x, stride_y, dilation_x, dilation_y, left, top
#input x, bias

alias Quad = array<T, 4>;

const QUADS = PIXELS / 4u;
const STRETCH = (PIXELS - 1u) * STRIDE + TAPS;

// The run's first pixel. Past the last run, y is past the last row.
fn find_run(index: u32) -> vec2u {
  let runs = (params.out_width + PIXELS - 1u) / PIXELS;
  let y = index / runs;
  return vec2((index - y * runs) * PIXELS, y);
}

// A tap is (column, row, channel).
fn next_taps(tap: vec3u) -> vec3u {
  var next = vec3(tap.x + TAPS, tap.yz);
  next = select(next, vec3(0u, tap.y + 1u, tap.z), next.x == params.taps_x);
  return select(next, vec3(0u, 0u, tap.z + 1u), next.y == params.taps_y);
}

// With zeros in the padding, and past the last channel.
fn load_stretch(z: u32, run: vec2u, tap: vec3u) -> array<T, STRETCH> {
  // Coordinates in the padding above or to the left wrap around.
  let y = run.y * params.stride_y + tap.y * params.dilation_y - params.top;
  let left = run.x * params.stride_x + tap.x * params.dilation_x - params.left;
  let line = ((z * params.channels + tap.z) * params.height + y) * params.width;
  let width = select(0u, params.width, (y < params.height) & (tap.z < params.channels));
  // Single taps have a STRIDE of 1, and skip the pixels between.
  let apart = select(1u, params.stride_x, TAPS == 1u);
  var stretch: array<T, STRETCH>;
  @unroll for (var place = 0u; place < STRETCH; place++) {
    let x = left + place * apart;
    stretch[place] = select(T(), load_x(select(0u, line + x, x < width)), x < width);
  }
  return stretch;
}

// Where the group's filters start among all of them.
fn filters_before(z: u32) -> u32 { return z % params.groups * params.filters; }

fn put(z: u32, own_filter: u32, run: vec2u, quad: u32, sums: Quad) {
  var values = sums;
  if HAS_BIAS {
    @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
      values[lane] = add_T(sums[lane], load_bias(filters_before(z) + own_filter));
    }
  }
  let line = ((z * params.filters + own_filter) * params.out_height + run.y) * params.out_width;
  let x = run.x + 4u * quad;
  if x < params.out_width && run.y < params.out_height {
    put_run_in_y(line + x, params.out_width - x, values);
  }
}
