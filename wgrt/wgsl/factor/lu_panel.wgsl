// LU with partial pivoting of a panel: `runs` runs of columns of a square matrix, from row and
// column `first`. Members of the crew take its rows in turn.
//
// It goes by Crout's method, a run of columns at a time, so that most of the work is sums in
// registers. `panel` is scratch, in which each run's rows are neighbours.
//
// `block` gets those columns in all rows, with U from the diagonal up and L below. `pivots` gets
// the row of the panel that each was swapped with, and has room after that for the search.
// `diagonal` gets U's, negated for each swap, so that its product is the determinant.

#import factor/crew
#import factor/read_tiles S=work
#import factor/read_tiles S=panel
#import factor/write_tiles S=panel
#import factor/write_tiles S=block
#param size, stride, first, runs, steps, pivots_step
#input pivots
#output pivots, diagonal
#needs rank_of

// How many candidates for the pivot one member compares.
const JURY = min(CREW, 16u);

struct Candidate { rank: u32, row: u32 }

const NO_CANDIDATE = Candidate(0u, 0xffffffffu);

// Of equals the first row wins, so that results do not depend on the size of the crew.
fn better(a: Candidate, b: Candidate) -> Candidate {
  let takes_b = (b.rank > a.rank) | ((b.rank == a.rank) & (b.row < a.row));
  return Candidate(select(a.rank, b.rank, takes_b), select(a.row, b.row, takes_b));
}

fn nominate(at: u32, candidate: Candidate) {
  store_pivots(at, candidate.rank);
  store_pivots(at + 1u, candidate.row);
}

fn nominee(at: u32) -> Candidate { return Candidate(load_pivots(at), load_pivots(at + 1u)); }

fn elected_row(own: Candidate, ballots: u32, member: u32) -> u32 {
  var best = own;
  if IS_SHARED {
    nominate(ballots + 2u * member, best);
    meet();
    if CREW > JURY {
      if member < JURY {
        @unroll_if_quick for (var n = 1u; n < THREADS / min(THREADS, 16u); n++) {
          best = better(best, nominee(ballots + 2u * (member + n * JURY)));
        }
        nominate(ballots + 2u * member, best);
      }
      meet();
    }
    best = nominee(ballots);
    @unroll_if_quick for (var n = 1u; n < min(THREADS, 16u); n++) {
      best = better(best, nominee(ballots + 2u * n));
    }
  }
  return best.row;
}

fn lane_of(run: Run, wanted: u32) -> T {
  var value = run[0];
  @unroll for (var lane = 1u; lane < SIDE; lane++) {
    value = select(value, run[lane], lane == wanted);
  }
  return value;
}

// The multiplier takes the place of the element in `lane`.
fn eliminated(run: Run, pivot_run: Run, lane: u32) -> Run {
  let multiplier = divided(lane_of(run, lane), lane_of(pivot_run, lane));
  var result = run;
  @unroll for (var later = 1u; later < SIDE; later++) {
    let rest = mul_add_T(neg_T(multiplier), pivot_run[later], run[later]);
    result[later] = select(run[later], rest, later > lane);
  }
  @unroll for (var own = 0u; own < SIDE; own++) {
    result[own] = select(result[own], multiplier, own == lane);
  }
  return result;
}

// What is left of the tile at `row` and `run` once the first `done` runs are eliminated, negated.
fn negated_rest(start: u32, height: u32, row: u32, run: u32, done: u32) -> Tile {
  let own = start + run * height;
  var sums = negated_tile(tile_of_panel(own + row, 1u));
  for (var k = 0u; k < done; k++) {
    let left = tile_of_panel(start + k * height + row, 1u);
    sums = plus_product(sums, left, tile_of_panel(own + k * SIDE, 1u));
  }
  return sums;
}

fn factor(matrix: u32, member: u32) {
  let height = params.size - params.first;
  let runs = params.runs;
  let start = matrix * runs * height;
  let source = matrix * params.size * params.stride + params.first / SIDE;
  let pivots = matrix * params.pivots_step;

  for (var row = member; row < height; row += CREW) {
    for (var run = 0u; run < runs; run++) {
      let values = run_of_work(source + (params.first + row) * params.stride + run);
      put_run_in_panel(start + run * height + row, values);
    }
  }
  meet();

  for (var step = 0u; step < params.steps; step++) {
    let run = counted(step);
    let top = run * SIDE;
    let own = start + run * height;
    var best = NO_CANDIDATE;
    for (var row = top + member * SIDE; row < height; row += CREW * SIDE) {
      let tile = negated_tile(negated_rest(start, height, row, run, run));
      put_tile_in_panel(own + row, 1u, tile);
      @unroll for (var n = 0u; n < SIDE; n++) {
        best = better(best, Candidate(rank_of(tile[n][0]), row + n));
      }
    }

    for (var turn = 0u; turn < SIDE + opaque_zero(); turn++) {
      let lane = counted(turn);
      let column = top + lane;
      let chosen = elected_row(best, pivots + runs * SIDE, member);
      for (var swapped = member; swapped < runs; swapped += CREW) {
        let at = start + swapped * height;
        let displaced = run_of_panel(at + column);
        put_run_in_panel(at + column, run_of_panel(at + chosen));
        put_run_in_panel(at + chosen, displaced);
      }
      meet();

      let pivot_run = run_of_panel(own + column);
      if member == 0u {
        let pivot = lane_of(pivot_run, lane);
        let at = matrix * params.size + params.first + column;
        store_diagonal(at, select(neg_T(pivot), pivot, chosen == column));
        store_pivots(pivots + column, chosen);
      }
      best = NO_CANDIDATE;
      for (var row = column + 1u + member; row < height; row += CREW) {
        let values = eliminated(run_of_panel(own + row), pivot_run, lane);
        put_run_in_panel(own + row, values);
        best = better(best, Candidate(rank_of(lane_of(values, lane + 1u)), row));
      }
    }
    meet();

    // The rest of these rows of U.
    for (var later = run + 1u + member; later < runs; later += CREW) {
      let sums = negated_rest(start, height, top, later, run);
      let tile = solved_tile(tile_of_panel(own + top, 1u), sums);
      put_tile_in_panel(start + later * height + top, 1u, tile);
    }
    meet();
  }

  let block = matrix * params.size * runs;
  for (var row = member; row < params.first; row += CREW) {
    for (var run = 0u; run < runs; run++) {
      put_run_in_block(block + row * runs + run, run_of_work(source + row * params.stride + run));
    }
  }
  for (var row = member; row < height; row += CREW) {
    for (var run = 0u; run < runs; run++) {
      let values = run_of_panel(start + run * height + row);
      put_run_in_block(block + (params.first + row) * runs + run, values);
    }
  }
}
