// What the filters of neighbourhoods share: dividing the work, and reading with edges repeated.
//
// The images of x are `width` by `height`. Of each, y gets the rows from `first_row` to `stop_row`,
// `pitch` pixels apart, and in them the pixels from `4 * first_quad` to `stop_column`. An
// invocation makes one quad in each of `rows` rows. If ALIGNED, the rows of x are whole quads.
// A filter defines `filter_at`, which does one invocation's work.

#import image/rows
#const THREADS, ALIGNED
#param width, height, first_row, stop_row, first_quad, stop_column, pitch
#param rows, invocations, across: Divisor, down: Divisor
#input x
#needs filter_at

struct Spot { image: u32, row: i32, quad: i32 }

// Where an invocation's first results lie in x. Neighbours take neighbouring quads.
fn spot_of(invocation: u32) -> Spot {
  let band = quotient(invocation, params.across);
  let image = quotient(band, params.down);
  let row = params.first_row + (band - image * params.down.x) * params.rows;
  return Spot(image, i32(row), i32(params.first_quad + invocation - band * params.across.x));
}

// The first pixel of the row that is `dy` below `spot`.
fn row_start(spot: Spot, dy: i32) -> u32 {
  let row = clamp(spot.row + dy, 0, i32(params.height) - 1);
  return (spot.image * params.height + u32(row)) * params.width;
}

fn pixel_in_row(start: u32, column: i32) -> vec4f {
  return load_x(start + u32(clamp(column, 0, i32(params.width) - 1)));
}

fn quad_in_row(start: u32, quad: i32) -> array<Raw, 4> {
  let nearest = u32(clamp(quad, 0, i32((params.width - 1u) / 4u)));
  var four: array<Raw, 4>;
  if ALIGNED {
    four = raw4_x(start / 4u + nearest);
  } else {
    four = raw_run_x(start + 4u * nearest);
    @unroll for (var index = 1u; index < 4u; index++) {
      four[index] = select(four[index], four[index - 1u], 4u * nearest + index >= params.width);
    }
  }
  let edge = select(four[3], four[0], quad < 0);
  @unroll for (var index = 0u; index < 4u; index++) {
    four[index] = select(four[index], edge, quad != i32(nearest));
  }
  return four;
}

// Writes the quad that is `dy` below `spot`, if y has that row.
fn put_quad(spot: Spot, dy: u32, pixels: Quad) {
  let row = u32(spot.row) + dy;
  if row < params.stop_row {
    let own_row = spot.image * (params.stop_row - params.first_row) + row - params.first_row;
    let first = own_row * params.pitch + 4u * (u32(spot.quad) - params.first_quad);
    put_pixels(first, params.stop_column - 4u * u32(spot.quad), pixels);
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let invocation = (workgroup.x + params.origin.x) * THREADS + thread;
  if invocation < params.invocations {
    filter_at(spot_of(invocation));
  }
}
