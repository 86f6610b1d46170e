// c = a @ b for GPUs. A workgroup of SIDE x SIDE invocations takes a square tile of c, and moves
// slabs of a and b, DEPTH deep, through shared memory. Each invocation keeps 4 * QUADS rows of
// QUADS quads in registers. They lie SIDE apart, so neighbours touch neighbouring addresses and
// banks. The next slabs are fetched into registers while the present ones are multiplied.

#import matmul/parts
#const SIDE, QUADS
#needs find_columns

const DEPTH = 16u;
const THREADS = SIDE * SIDE;
const ROWS = 4u * QUADS;
const TILE = SIDE * ROWS;
const SLAB = TILE * DEPTH / 4u;
// The quads of each slab that one invocation moves.
const MOVES = SLAB / THREADS;
// A transposed b is moved by the first TILE invocations, each taking a block of four quads.
const B_MOVES = select(MOVES, 4u, B_IS_TRANSPOSED);

// As [row][k / 4] and [k][column / 4].
var<workgroup> slab_a: array<vec4<T>, SLAB>;
var<workgroup> slab_b: array<vec4<T>, SLAB>;

fn as_vector(quad: Quad) -> vec4<T> { return vec4(quad[0], quad[1], quad[2], quad[3]); }

struct Moved { a: array<vec4<T>, MOVES>, b: array<vec4<T>, B_MOVES> }

fn fetch_slabs(part: Part, top: u32, columns: Columns, first: u32, thread: u32) -> Moved {
  var moved: Moved;
  @unroll for (var turn = 0u; turn < MOVES; turn++) {
    let index = turn * THREADS + thread;
    let along = first + index % (DEPTH / 4u) * 4u;
    if along < part.stop {
      moved.a[turn] = as_vector(fetch_a(find_row(part, top + index / (DEPTH / 4u)), along));
    }
    if !B_IS_TRANSPOSED {
      let down = first + index / (TILE / 4u);
      if down < part.stop { moved.b[turn] = as_vector(fetch_b(columns, down)); }
    }
  }
  if B_IS_TRANSPOSED {
    let down = first + thread % 4u * 4u;
    if thread < TILE && down < part.stop {
      let block = fetch_block_b(columns, down);
      @unroll for (var step = 0u; step < 4u; step++) { moved.b[step] = as_vector(block[step]); }
    }
  }
  return moved;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let part = find_part(group.z);
  let top = group.y * TILE;
  let left = group.x * TILE;
  let x = thread % SIDE;
  let y = thread / SIDE;
  let own_quad = select(thread % (TILE / 4u), thread / 4u, B_IS_TRANSPOSED);
  let columns = find_columns(part, left + own_quad * 4u);

  var sums: array<array<vec4<T>, QUADS>, ROWS>;
  var moved = fetch_slabs(part, top, columns, part.first, thread);
  for (var k = part.first; k < part.stop; k += DEPTH) {
    @unroll for (var turn = 0u; turn < MOVES; turn++) {
      slab_a[turn * THREADS + thread] = moved.a[turn];
      if !B_IS_TRANSPOSED { slab_b[turn * THREADS + thread] = moved.b[turn]; }
    }
    if B_IS_TRANSPOSED {
      @unroll for (var step = 0u; step < 4u; step++) {
        let down = thread % 4u * 4u + step;
        if thread < TILE { slab_b[down * (TILE / 4u) + own_quad] = moved.b[step]; }
      }
    }
    workgroupBarrier();
    moved = fetch_slabs(part, top, columns, k + DEPTH, thread);
    for (var run = 0u; run < DEPTH / 4u; run++) {
      var along: array<vec4<T>, ROWS>;
      @unroll for (var row = 0u; row < ROWS; row++) {
        along[row] = slab_a[(row * SIDE + y) * (DEPTH / 4u) + run];
      }
      @unroll for (var step = 0u; step < 4u; step++) {
        @unroll for (var quad = 0u; quad < QUADS; quad++) {
          let across = slab_b[(4u * run + step) * (TILE / 4u) + quad * SIDE + x];
          @unroll for (var row = 0u; row < ROWS; row++) {
            sums[row][quad] += along[row][step] * across;
          }
        }
      }
    }
    workgroupBarrier();
  }

  // A loop that shifts the rows up compiles the store, and all that is fused to it, only once.
  for (var row = top + y; row < min(top + TILE, params.rows); row += SIDE) {
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      let sum = sums[0][quad];
      put(part, row, left + (quad * SIDE + x) * 4u, Quad(sum.x, sum.y, sum.z, sum.w));
    }
    @unroll for (var later = 1u; later < ROWS; later++) { sums[later - 1u] = sums[later]; }
  }
}
