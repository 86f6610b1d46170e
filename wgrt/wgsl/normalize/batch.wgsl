// How a team reads its segment of a row: in `params.steps` batches of SIZE elements for each
// member, neighbours on neighbouring units of LANES elements. A row has `params.parts` segments of
// `params.chunk` elements, which are `params.inner` apart.

#import lanes S=x
#const SIZE, IS_SPLIT
#param teams, length, chunk, parts: Divisor, inner: Divisor
#needs team_size

const UNITS = SIZE / LANES;

// `column` is where it starts in its row. A team past the last one has a `count` of zero.
struct Segment { row: u32, first: u32, column: u32, length: u32, count: u32, member: u32 }
struct Batch { values: array<T, SIZE>, counts: array<bool, SIZE> }

fn segment_of(team: u32, member: u32) -> Segment {
  let index = min(team, params.teams - 1u);
  // Whole rows leave `column` a constant, and a software driver then loads each weight only once.
  let row = select(index, quotient(index, params.parts), IS_SPLIT);
  let column = select(0u, (index - row * params.parts.x) * params.chunk, IS_SPLIT);
  let outer = quotient(row, params.inner);
  let first = (outer * (params.length - 1u) + column) * params.inner.x + row;
  let length = min(params.chunk, params.length - column);
  return Segment(row, first, column, length, select(0u, length, team == index), member);
}

fn offset_of(segment: Segment, step: u32, unit: u32) -> u32 {
  return ((step * UNITS + unit) * team_size() + segment.member) * LANES;
}

// Past the segment's end it reads the last unit again, which keeps branches away from the loads.
fn batch_of(segment: Segment, step: u32) -> Batch {
  var batch: Batch;
  @unroll for (var unit = 0u; unit < UNITS; unit++) {
    let offset = offset_of(segment, step, unit);
    let values = lanes_of_x(segment.first + min(offset, segment.length - LANES) * params.inner.x);
    @unroll for (var lane = 0u; lane < LANES; lane++) {
      batch.values[unit * LANES + lane] = values[lane];
      batch.counts[unit * LANES + lane] = offset < segment.length;
    }
  }
  return batch;
}

// By halves, which is more accurate than a chain and lets the additions overlap.
fn batch_sum(terms: array<T, SIZE>) -> T {
  var sums = terms;
  @unroll for (var index = 1u; index < SIZE; index++) {
    const last = SIZE - index;
    const partner = last - (1u << firstLeadingBit(last));
    sums[partner] = add_T(sums[partner], sums[last]);
  }
  return sums[0];
}
