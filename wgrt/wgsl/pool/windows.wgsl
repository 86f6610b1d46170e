// Combines the elements of each window of x's planes. An invocation takes a run of four windows in
// a row. For each row of taps it loads one stretch of the image, which TAPS taps of all four share.
// With IN_QUADS_x, that stretch has aligned quads from its place LEFT.

#import run_store S=y
#type T
#const THREADS, TAPS, STRIDE, LEFT, IN_QUADS_x
#param runs, row_runs: Divisor, out_height: Divisor, out_width, height, width
#param taps_x, taps_y, stride_x, stride_y, dilation_x, dilation_y, left, top
#input x, identity
#needs combine

const STRETCH = 3u * STRIDE + TAPS;

// Coordinates in the padding above or to the left wrap around, and so fail the same test as those
// below or to the right. A row of the padding has no width.
struct Row { start: u32, width: u32 }

fn pixel_at(row: Row, x: u32) -> T {
  return select(load_identity(0u), load_x(select(0u, row.start + x, x < row.width)), x < row.width);
}

fn load_stretch(row: Row, left: u32) -> array<T, STRETCH> {
  var stretch: array<T, STRETCH>;
  if IN_QUADS_x {
    @unroll for (var place = 0u; place < LEFT; place++) {
      stretch[place] = pixel_at(row, left + place);
    }
    @unroll for (var quad = 0u; quad < STRIDE; quad++) {
      const FIRST = LEFT + 4u * quad;
      let is_inside = left + FIRST < row.width;
      let pixels = load4_x(select(0u, (row.start + left + FIRST) / 4u, is_inside));
      @unroll for (var lane = 0u; lane < min(4u, STRETCH - LEFT - 4u * quad); lane++) {
        stretch[FIRST + lane] = select(load_identity(0u), pixels[lane], is_inside);
      }
    }
    @unroll for (var place = LEFT + 4u * STRIDE; place < STRETCH; place++) {
      stretch[place] = pixel_at(row, left + place);
    }
  } else {
    // Single taps have a STRIDE of 1, and skip the pixels between.
    let apart = select(1u, params.stride_x, TAPS == 1u);
    @unroll for (var place = 0u; place < STRETCH; place++) {
      stretch[place] = pixel_at(row, left + place * apart);
    }
  }
  return stretch;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let run = (workgroup.x + params.origin.x) * THREADS + thread;
  if run >= params.runs { return; }
  let line = quotient(run, params.row_runs);
  let plane = quotient(line, params.out_height);
  let column = 4u * (run - line * params.row_runs.x);
  let top = (line - plane * params.out_height.x) * params.stride_y - params.top;
  let left = column * params.stride_x - params.left;

  let identity = load_identity(0u);
  var totals = array(identity, identity, identity, identity);
  var tap = vec2(0u);
  // Tested last, because lavapipe runs the body of a `for` once more with every lane off.
  loop {
    let y = top + tap.y * params.dilation_y;
    let width = select(0u, params.width, y < params.height);
    let row = Row((plane * params.height + y) * params.width, width);
    let stretch = load_stretch(row, left + tap.x * params.dilation_x);
    @unroll for (var step = 0u; step < TAPS; step++) {
      @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
        totals[lane] = combine(totals[lane], stretch[lane * STRIDE + step]);
      }
    }
    tap = select(vec2(tap.x + TAPS, tap.y), vec2(0u, tap.y + 1u), tap.x + TAPS >= params.taps_x);
    continuing { break if tap.y >= params.taps_y; }
  }
  put_run_in_y(line * params.out_width + column, params.out_width - column, totals);
}
