// A convolution for software drivers, whose subgroup is one SIMD register. A workgroup is one
// subgroup. It makes a square tile of pixels, and each invocation has two filters of all of it.
//
// Each turn takes TAPS_Y x TAPS_X taps of CHANNELS channels. The invocations load the patch of the
// image under those taps together, a pixel each, and then hand each pixel round. That takes one
// shuffle, where a load at a shared address takes a dozen instructions.
//
// Lavapipe runs the body of a `for` once more with every lane off, so the loops test last.

#type T
#const LANES, SIDE, CHANNELS, TAPS_Y, TAPS_X, STRIDE, TAKES_ALL_ROWS, HAS_BIAS
#param channels, height, width, out_height, out_width, groups, filters, depth
#param taps_y, stride_x, stride_y, dilation_y, left, top
#input x, w, bias
#output y

// From a window to the next in the patch. Under single taps, it leaves out the pixels between.
const STEP_Y = min(STRIDE, TAPS_Y);
const STEP_X = min(STRIDE, TAPS_X);
const PATCH_HIGH = (SIDE - 1u) * STEP_Y + TAPS_Y;
const PATCH_WIDE = (SIDE - 1u) * STEP_X + TAPS_X;
const LOADS = (PATCH_HIGH * PATCH_WIDE + LANES - 1u) / LANES;
const TAPS = TAPS_Y * TAPS_X;
const TURN = CHANNELS * TAPS;
// So many terms are added apart, which keeps a deep sum's rounding error small.
const RUN = 32u * TURN;

// Each has a component for either filter, which makes the compiler use a loaded pixel for both.
alias Sums = array<array<vec2<T>, SIDE>, SIDE>;
alias Weights = array<vec2<T>, TAPS>;

// A pixel that this invocation loads, under the first row of taps. Coordinates in the padding
// above or to the left wrap around, and a column of the padding has no height.
struct Spot { offset: u32, y: u32, height: u32 }

fn find_spots(corner: vec2u, lane: u32) -> array<Spot, LOADS> {
  let stride = vec2(params.stride_x, params.stride_y);
  let apart = select(vec2(1u), stride, vec2(TAPS_X, TAPS_Y) == vec2(1u));
  var spots: array<Spot, LOADS>;
  @unroll for (var n = 0u; n < LOADS; n++) {
    let place = n * LANES + lane;
    // Exact for so few places. A software driver would divide lane by lane.
    let row = (place * (0x10000u / PATCH_WIDE + 1u)) >> 16u;
    let in_patch = vec2(place - row * PATCH_WIDE, row);
    let at = corner * stride + in_patch * apart - vec2(params.left, params.top);
    let height = select(0u, params.height, at.x < params.width);
    spots[n] = Spot(at.y * params.width + at.x, at.y, height);
  }
  return spots;
}

// The spot is moved `down` so many rows, and `start` so many elements in all.
fn load_spot(spot: Spot, start: u32, down: u32) -> T {
  let is_inside = spot.y + down < spot.height;
  return select(T(), load_x(select(0u, start + spot.offset, is_inside)), is_inside);
}

// Adds one turn's taps of one channel, given this invocation's share of the patch.
fn add_taps(earlier: Sums, pixels: array<T, LOADS>, weights: Weights) -> Sums {
  var sums = earlier;
  // A row of the patch at a time, for each row of windows that holds it.
  @unroll for (var row = 0u; row < PATCH_HIGH; row++) {
    var line: array<T, PATCH_WIDE>;
    @unroll for (var column = 0u; column < PATCH_WIDE; column++) {
      const LANE = (row * PATCH_WIDE + column) % LANES;
      line[column] = subgroupBroadcast(pixels[(row * PATCH_WIDE + column) / LANES], LANE);
    }
    @unroll for (var y = (max(row + STEP_Y, TAPS_Y) - TAPS_Y) / STEP_Y; y < min(row / STEP_Y + 1u, SIDE); y++) {
      @unroll for (var x = 0u; x < SIDE; x++) {
        @unroll for (var tap = 0u; tap < TAPS_X; tap++) {
          let weight = weights[(row - y * STEP_Y) * TAPS_X + tap];
          sums[y][x] = fma(weight, vec2(line[x * STEP_X + tap]), sums[y][x]);
        }
      }
    }
  }
  return sums;
}

fn sum_tile(z: u32, own_filters: vec2u, spots: array<Spot, LOADS>) -> Sums {
  let starts = own_filters * params.depth;
  let plane = params.height * params.width;
  var image = z * params.channels * plane;
  var down = 0u;
  var k = 0u;
  var totals = Sums();
  loop {
    var sums = Sums();
    let stop = min(k + RUN, params.depth);
    loop {
      @unroll for (var channel = 0u; channel < CHANNELS; channel++) {
        var weights: Weights;
        @unroll for (var tap = 0u; tap < TAPS; tap++) {
          let at = starts + k + channel * TAPS + tap;
          weights[tap] = vec2(load_w(at.x), load_w(at.y));
        }
        var pixels: array<T, LOADS>;
        @unroll for (var n = 0u; n < LOADS; n++) {
          pixels[n] = load_spot(spots[n], image + channel * plane + down * params.width, down);
        }
        sums = add_taps(sums, pixels, weights);
      }
      if TAKES_ALL_ROWS {
        image += CHANNELS * plane;
      } else {
        down += params.dilation_y;
        let ends_channel = down == params.taps_y * params.dilation_y;
        image += select(0u, plane, ends_channel);
        down = select(down, 0u, ends_channel);
      }
      k += TURN;
      continuing { break if k >= stop; }
    }
    @unroll for (var n = 0u; n < SIDE * SIDE; n++) {
      totals[n / SIDE][n % SIDE] += sums[n / SIDE][n % SIDE];
    }
    continuing { break if k >= params.depth; }
  }
  return totals;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(subgroup_invocation_id) lane: u32) {
  let group = workgroup + params.origin;
  let across = (params.out_width + SIDE - 1u) / SIDE;
  let corner = vec2(group.x % across, group.x / across) * SIDE;
  let own = 2u * group.y * LANES + vec2(0u, LANES) + lane;
  // Past the end, the last filter is computed again and not stored.
  let among_all = group.z % params.groups * params.filters + min(own, vec2(params.filters - 1u));
  var sums = sum_tile(group.z, among_all, find_spots(corner, lane));
  var bias = vec2<T>();
  if HAS_BIAS { bias = vec2(load_bias(among_all.x), load_bias(among_all.y)); }

  // A loop that shifts the rows up compiles the store, and all that is fused to it, only once.
  var turn = 0u;
  loop {
    let is_second = turn % 2u == 1u;
    let own_filter = select(own.x, own.y, is_second);
    let y = corner.y + turn / 2u;
    let line = ((group.z * params.filters + own_filter) * params.out_height + y) * params.out_width;
    let has_line = (own_filter < params.filters) & (y < params.out_height);
    @unroll for (var x = 0u; x < SIDE; x++) {
      let pair = sums[0][x] + bias;
      if has_line & (corner.x + x < params.out_width) {
        store_y(line + corner.x + x, select(pair.x, pair.y, is_second));
      }
    }
    if is_second {
      @unroll for (var later = 1u; later < SIDE; later++) { sums[later - 1u] = sums[later]; }
    }
    turn++;
    continuing { break if turn >= 2u * SIDE; }
  }
}
