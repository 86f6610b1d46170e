// c = a @ b for GPUs. A workgroup of WIDE x HIGH invocations takes a tile of c, and moves slabs of
// a and b, DEPTH deep, through shared memory. Each invocation keeps ROWS rows of QUADS quads in
// registers. They lie HIGH and WIDE apart, so neighbours touch neighbouring addresses and banks.
// The next slabs are fetched into registers while the present ones are multiplied.
//
// Two things keep the loop to little but multiply-adds. The last slabs, which may be ragged, are
// taken first, so that no other fetch tests its k. And each index of shared memory is a constant or
// is clamped before the loop, which lets a compiler drop its bounds check.

#import matmul/parts
#const THREADS, WIDE, HIGH, ROWS, QUADS, DEPTH, IN_QUADS_a
#input a
#needs find_columns, RowOfB, find_row_of_b, add_rows_of_b, fetch_row_of_b, find_column, run_of_b

// The quads along a row of each slab.
const A_QUADS = DEPTH / 4u;
const B_QUADS = WIDE * QUADS;
// The rows of each slab that the workgroup moves at once, a quad to an invocation.
const A_MOVED = THREADS / A_QUADS;
const B_MOVED = THREADS / B_QUADS;
const A_MOVES = HIGH * ROWS / A_MOVED;
const B_MOVES = DEPTH / B_MOVED;
const BANDS = A_MOVED / HIGH;
// Places in a count quads where its rows are whole quads, which saves two shifts at each load.
const A_UNIT = select(1u, 4u, IN_QUADS_a);

// Row r is at [r / A_MOVED][r % A_MOVED / HIGH][r % HIGH].
var<workgroup> slab_a: array<array<array<array<vec4<T>, A_QUADS>, HIGH>, BANDS>, A_MOVES>;
// Quad q of row r is at [r / B_MOVED][r % B_MOVED][q / WIDE][q % WIDE]. A transposed b is moved in
// quads along k, as a is: quad n of column 4 * q + lane takes the place of row lane * A_QUADS + n.
var<workgroup> slab_b: array<array<array<array<vec4<T>, WIDE>, QUADS>, B_MOVED>, B_MOVES>;

// What one invocation moves.
struct Mover {
  // Where its quads go in each slab, after the index of the move.
  in_a: vec3u,
  in_b: vec3u,
  // Where they come from, for each move.
  rows_of_a: array<u32, A_MOVES>,
  rows_of_b: array<RowOfB, B_MOVES>,
  columns: Columns,
}

fn find_mover(part: Part, top: u32, left: u32, thread: u32) -> Mover {
  let line = thread / A_QUADS;
  let along = thread % A_QUADS;
  let row = select(thread / B_QUADS, line / B_QUADS * A_QUADS + along, B_IS_TRANSPOSED);
  let quad = select(thread, line, B_IS_TRANSPOSED) % B_QUADS;
  var mover: Mover;
  mover.in_a = min(vec3(line / HIGH, line % HIGH, along), vec3(BANDS, HIGH, A_QUADS) - 1u);
  mover.in_b = min(vec3(row, quad / WIDE, quad % WIDE), vec3(B_MOVED, QUADS, WIDE) - 1u);
  mover.columns = find_columns(part, left + 4u * quad);
  @unroll for (var turn = 0u; turn < A_MOVES; turn++) {
    mover.rows_of_a[turn] = find_row(part, top + turn * A_MOVED + line) / A_UNIT;
  }
  @unroll for (var turn = 0u; turn < B_MOVES; turn++) {
    let own = turn * B_MOVED + row;
    if B_IS_TRANSPOSED {
      mover.rows_of_b[turn] = find_column(part, left + 4u * quad + own / A_QUADS);
    } else {
      mover.rows_of_b[turn] = find_row_of_b(part.first + own);
    }
  }
  return mover;
}

struct Moved { a: array<Quad, A_MOVES>, b: array<Quad, B_MOVES> }

// The slabs from `first`, with zeros from `stop`.
fn fetch_last_slabs(mover: Mover, first: u32, stop: u32) -> Moved {
  var moved: Moved;
  let along = first + 4u * mover.in_a.z;
  if along < stop {
    @unroll for (var turn = 0u; turn < A_MOVES; turn++) {
      moved.a[turn] = fetch_a(mover.rows_of_a[turn] * A_UNIT, along);
    }
  }
  @unroll for (var turn = 0u; turn < B_MOVES; turn++) {
    if B_IS_TRANSPOSED {
      if along < stop { moved.b[turn] = run_of_b(mover.rows_of_b[turn] + along, stop - along); }
    } else {
      let down = first + turn * B_MOVED + mover.in_b.x;
      if down < stop { moved.b[turn] = fetch_b(mover.columns, down); }
    }
  }
  return moved;
}

// The whole slabs from `first`. A branch here would wait for the loads, so those that are not
// needed are made too, from k = 0.
fn fetch_slabs(mover: Mover, first: u32, is_needed: bool) -> Moved {
  var moved: Moved;
  let along = select(0u, first / A_UNIT + 4u / A_UNIT * mover.in_a.z, is_needed);
  let count = select(1u, 4u, is_needed);
  @unroll for (var turn = 0u; turn < A_MOVES; turn++) {
    let at = mover.rows_of_a[turn] + along;
    if IN_QUADS_a { moved.a[turn] = load4_a(at); } else { moved.a[turn] = run_of_a(at, count); }
  }
  @unroll for (var turn = 0u; turn < B_MOVES; turn++) {
    if B_IS_TRANSPOSED {
      moved.b[turn] = run_of_b(mover.rows_of_b[turn] + along * A_UNIT, count);
    } else {
      moved.b[turn] = fetch_row_of_b(mover.columns, mover.rows_of_b[turn], is_needed);
    }
  }
  return moved;
}

fn as_vector(quad: Quad) -> vec4<T> { return vec4(quad[0], quad[1], quad[2], quad[3]); }

fn share(moved: Moved, mover: Mover) {
  @unroll for (var turn = 0u; turn < A_MOVES; turn++) {
    slab_a[turn][mover.in_a.x][mover.in_a.y][mover.in_a.z] = as_vector(moved.a[turn]);
  }
  @unroll for (var turn = 0u; turn < B_MOVES; turn++) {
    slab_b[turn][mover.in_b.x][mover.in_b.y][mover.in_b.z] = as_vector(moved.b[turn]);
  }
  workgroupBarrier();
}

// Rows 4 * run to 4 * run + 3 of b's slab, in one quad of columns.
fn shared_block(run: u32, quad: u32, x: u32) -> array<vec4<T>, 4> {
  var block: array<vec4<T>, 4>;
  @unroll for (var n = 0u; n < 4u; n++) {
    let row = select(4u * run + n, n * A_QUADS + run, B_IS_TRANSPOSED);
    block[n] = slab_b[row / B_MOVED][row % B_MOVED][quad][x];
  }
  if B_IS_TRANSPOSED {
    let columns = block;
    @unroll for (var n = 0u; n < 4u; n++) {
      block[n] = vec4(columns[0][n], columns[1][n], columns[2][n], columns[3][n]);
    }
  }
  return block;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let part = find_part(group.z);
  let top = group.y * HIGH * ROWS;
  let left = group.x * B_QUADS * 4u;
  let x = min(thread % WIDE, WIDE - 1u);
  let y = min(thread / WIDE, HIGH - 1u);
  var mover = find_mover(part, top, left, thread);
  var slab_of_rows = RowOfB();
  if !B_IS_TRANSPOSED { slab_of_rows = find_row_of_b(DEPTH); }

  let last = (part.stop - 1u) / DEPTH * DEPTH;
  share(fetch_last_slabs(mover, last, part.stop), mover);
  var sums: array<array<vec4<T>, QUADS>, ROWS>;
  for (var k = part.first; k <= last; k += DEPTH) {
    let moved = fetch_slabs(mover, k, k < last);
    if !B_IS_TRANSPOSED {
      @unroll for (var turn = 0u; turn < B_MOVES; turn++) {
        mover.rows_of_b[turn] = add_rows_of_b(mover.rows_of_b[turn], slab_of_rows);
      }
    }
    @unroll for (var run = 0u; run < A_QUADS; run++) {
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        let across = shared_block(run, quad, x);
        @unroll for (var row = 0u; row < ROWS; row++) {
          let along = slab_a[row / BANDS][row % BANDS][y][run];
          @unroll for (var step = 0u; step < 4u; step++) {
            sums[row][quad] += along[step] * across[step];
          }
        }
      }
    }
    workgroupBarrier();
    share(moved, mover);
  }

  // A loop that shifts the rows up compiles the store, and all that is fused to it, only once.
  for (var row = top + y; row < min(top + HIGH * ROWS, params.rows); row += HIGH) {
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      let sum = sums[0][quad];
      put(part, row, left + (quad * WIDE + x) * 4u, Quad(sum.x, sum.y, sum.z, sum.w));
    }
    @unroll for (var later = 1u; later < ROWS; later++) { sums[later - 1u] = sums[later]; }
  }
}
