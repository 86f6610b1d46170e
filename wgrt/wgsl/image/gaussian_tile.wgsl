// A Gaussian blur or unsharp mask in one pass, through a shared tile of 16 x 64 sums.
//
// Each invocation filters one quad horizontally into the tile, and then one vertically out of it.
// The tile has a plane of 4 KB for each channel, in which a vector holds a quad. So no room is
// spent on a channel that is absent, and neighbouring invocations read neighbouring banks.

#import image/gaussian
#const CHANNELS
#param stop_row

const ROWS = 64u - 2u * RADIUS;

var<workgroup> tile: array<array<vec4f, 256>, CHANNELS>;

// The horizontal sums. It goes from left to right, so that few pixels are in registers at a time.
fn quad_sums(row: u32, quad: u32) -> Quad {
  var sums: Quad;
  var raw: Raw;
  @unroll for (var part = 0u; part < 2u * SIDE + 1u; part++) {
    let four = quad_at(row, nearest_quad(quad + part));
    @unroll for (var index = 0u; index < 4u; index++) {
      const place = 4u * part + index;
      // Past an edge, the pixel at that edge repeats.
      if part < SIDE {
        raw = select(four[index], four[0], quad + part < SIDE);
      } else {
        const deciding = select(place, 4u * part, ALIGNED);
        let is_outside = (deciding > 4u * SIDE) & (4u * quad + deciding >= params.width + 4u * SIDE);
        raw = select(four[index], raw, is_outside);
      }
      var pixel = unpacked_x(raw);
      if HAS_ALPHA { pixel = weighted(pixel); }
      @unroll for (var result = 0u; result < 4u; result++) {
        const centre = 4u * SIDE + result;
        const distance = max(place, centre) - min(place, centre);
        if distance <= RADIUS {
          sums[result] = with_tap(sums[result], RADIUS + min(distance, RADIUS), pixel);
        }
      }
    }
  }
  return sums;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let quad = (workgroup.x + params.origin.x) * 4u + thread % 4u;
  let row = params.first_row + (workgroup.y + params.origin.y) * ROWS + thread / 4u;
  let is_inside = 4u * quad < params.width;
  if is_inside && row < params.stop_row + 2u * RADIUS {
    let sums = quad_sums(nearest_row(row), quad);
    @unroll for (var channel = 0u; channel < CHANNELS; channel++) {
      const lane = select(channel, 3u * channel, CHANNELS == 2u);
      let samples = vec4(sums[0][lane], sums[1][lane], sums[2][lane], sums[3][lane]);
      tile[channel][thread] = samples;
    }
  }
  workgroupBarrier();
  if !is_inside || thread >= 4u * ROWS || row >= params.stop_row {
    return;
  }
  // The planes share each index, and so its bounds check.
  var planes: array<vec4f, CHANNELS>;
  @unroll for (var tap = 0u; tap < TAPS; tap++) {
    @unroll for (var channel = 0u; channel < CHANNELS; channel++) {
      planes[channel] = with_tap(planes[channel], tap, tile[channel][thread + 4u * tap]);
    }
  }
  var sums: Quad;
  @unroll for (var channel = 0u; channel < CHANNELS; channel++) {
    const lane = select(channel, 3u * channel, CHANNELS == 2u);
    // Unfenced, Mesa folds the rounding into these sums, and holds every tap in registers for it.
    let samples = fenced_pixel(planes[channel]);
    @unroll for (var index = 0u; index < 4u; index++) { sums[index][lane] = samples[index]; }
  }
  finish(row, quad, sums);
}
