// A Gaussian blur or unsharp mask in one pass, through a shared tile of 16 x 64 sums.
//
// Each invocation filters one quad horizontally into the tile, and then one vertically out of it.
// The tile has a plane of 4 KB for each channel, in which a vector holds a quad. So no room is
// spent on a channel that is absent, and neighbouring invocations read neighbouring banks.

#import image/gaussian
#const HAS_COLOUR

const ROWS = 64u - 2u * RADIUS;
// Among the whole quads that a row's filter loads, it reads the pixels from START up to STOP.
const START = 4u * SIDE - RADIUS;
const STOP = START + TAPS + 3u;

// FXC would take four times as long over one array of them.
var<workgroup> reds: array<vec4f, 256>;
var<workgroup> greens: array<vec4f, 256>;
var<workgroup> blues: array<vec4f, 256>;
var<workgroup> alphas: array<vec4f, 256>;

// From four pixels to four channels, or back.
fn transposed(four: Quad) -> Quad {
  var result: Quad;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    result[lane] = vec4(four[0][lane], four[1][lane], four[2][lane], four[3][lane]);
  }
  return result;
}

// The horizontal sums. It goes from left to right, so that few pixels are in registers at a time.
fn quad_sums(row: u32, quad: u32) -> Quad {
  var sums: Quad;
  var raw: Raw;
  @unroll for (var part = 0u; part < 2u * SIDE + 1u; part++) {
    let four = quad_at(row, nearest_quad(quad + part));
    @unroll for (var at = max(4u * part, START); at < min(4u * part + 4u, STOP); at++) {
      // Past an edge, the pixel at that edge repeats.
      const deciding = select(at, 4u * part, ALIGNED);
      let is_past = (deciding > 4u * SIDE) & (4u * quad + deciding >= params.width + 4u * SIDE);
      let is_before = (part < SIDE) & (quad + part < SIDE);
      raw = select(select(four[at % 4u], four[0], is_before), raw, is_past);
      var pixel = light_of(raw);
      if HAS_ALPHA { pixel = weighted(pixel); }
      @unroll for (var sum = max(at + 4u, STOP) - STOP; sum < min(at + 1u - START, 4u); sum++) {
        sums[sum] = with_tap(sums[sum], at - START - sum, pixel);
      }
    }
  }
  return sums;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let quad = (workgroup.x + params.origin.x) * 4u + thread % 4u;
  let row = params.first_row + (workgroup.y + params.origin.y) * ROWS + thread / 4u;
  let image = workgroup.z + params.origin.z;
  let is_inside = 4u * quad < params.width;
  if is_inside && row < params.stop_row + 2u * RADIUS {
    let channels = transposed(quad_sums(nearest_row(image, row), quad));
    reds[thread] = channels[0];
    if HAS_COLOUR {
      greens[thread] = channels[1];
      blues[thread] = channels[2];
    }
    if HAS_ALPHA { alphas[thread] = channels[3]; }
  }
  workgroupBarrier();
  if !is_inside || thread >= 4u * ROWS || row >= params.stop_row {
    return;
  }
  var sums: Quad;
  @unroll for (var tap = 0u; tap < TAPS; tap++) {
    let at = thread + 4u * tap;
    sums[0] = with_tap(sums[0], tap, reds[at]);
    if HAS_COLOUR {
      sums[1] = with_tap(sums[1], tap, greens[at]);
      sums[2] = with_tap(sums[2], tap, blues[at]);
    }
    if HAS_ALPHA { sums[3] = with_tap(sums[3], tap, alphas[at]); }
  }
  // Unfenced, Mesa folds the rounding into these sums, and holds every tap in registers for it.
  @unroll for (var lane = 0u; lane < 4u; lane++) { sums[lane] = fenced_pixel(sums[lane]); }
  finish(image, row, quad, transposed(sums));
}
