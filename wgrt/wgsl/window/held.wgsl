// Any filter of a small neighbourhood, which is held in registers as its raw bits.
//
// Each invocation walks down a strip one quad wide, and loads one new line for each quad that it
// makes. `held` has the lines from REACH above that quad to REACH below it.

#import window/line
#const REACH
#needs filter_held

const LINES = 2u * REACH + 1u;

var<private> held: array<Line, LINES>;

fn filter_at(first: Spot) {
  var spot = first;
  let top = spot.row;
  let stop = min(top + i32(params.rows), i32(params.stop_row));
  // The first turns only fill `held`. Loads of their own would double FXC's time.
  spot.row -= 2 * i32(REACH);
  loop {
    @unroll for (var line = 1u; line < LINES; line++) { held[line - 1u] = held[line]; }
    held[LINES - 1u] = line_in_row(row_start(spot, i32(REACH)), spot.quad);
    if spot.row >= top { put_quad(spot, 0u, filter_held(spot)); }
    spot.row += 1;
    continuing { break if spot.row >= stop; }
  }
}
