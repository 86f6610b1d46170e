// Attention of many queries for GPUs, in f32. A workgroup of SIDE x SIDE invocations takes a tile of
// queries and of their results' columns, and goes through its part of the keys a tile at a time.
// The invocation at (x, y) keeps the scores of four queries from 4y with keys from 4x, and sums in
// columns from 4x. Both products move slabs, SIDE deep, through the same shared memory.
//
// A tile that is all hidden loads and multiplies nothing. Its barriers stay, because FXC allows none
// in flow that depends on data.

#import attention/operands
#const SIDE
#param queries, bands: Divisor

const THREADS = SIDE * SIDE;
const TILE = 4u * SIDE;
// The quads along a row of a slab of q or k.
const RUNS = SIDE / 4u;
// Such a slab is [run][row]. The two spare places put neighbouring runs in different banks.
const PITCH = TILE + 2u;

var<workgroup> slab_a: array<vec4f, RUNS * PITCH>;
var<workgroup> slab_b: array<vec4f, RUNS * PITCH>;
// The end of the latest tile in which some query saw a key, and in which some query did not.
var<workgroup> last_shown: atomic<u32>;
var<workgroup> last_hidden: atomic<u32>;

// For each of an invocation's four keys or columns, a lane for each of its queries.
alias Block = array<vec4f, 4>;

struct Seat { starts: Starts, top: u32, left: u32, x: u32, y: u32 }
struct Tile { is_shown: bool, has_hidden: bool }

fn as_vector(quad: Quad) -> vec4f { return vec4(quad[0], quad[1], quad[2], quad[3]); }

// As a bound it keeps a loop rolled. Unrolled, all of its loads would take registers at once.
fn side() -> u32 { return SIDE + opaque_zero(); }

fn find_biases(seat: Seat, start: u32) -> Block {
  var biases: Block;
  @unroll for (var row = 0u; row < 4u; row++) {
    let query = min(seat.top + 4u * seat.y + row, params.queries - 1u);
    let own = fetch_biases(seat.starts, query, start + 4u * seat.x);
    @unroll for (var key = 0u; key < 4u; key++) { biases[key][row] = own[key]; }
  }
  return biases;
}

// A bit for each hidden pair, at 4 * key + row.
fn hidden_pairs(biases: Block) -> u32 {
  var bits = 0u;
  @unroll for (var n = 0u; n < 16u; n++) { bits |= u32(is_hidden(biases[n / 4u][n % 4u])) << n; }
  return bits;
}

fn find_products(seat: Seat, start: u32, is_shown: bool) -> Block {
  let thread = seat.y * SIDE + seat.x;
  let line = thread / RUNS;
  let run = thread % RUNS;
  let query = min(seat.top + line, params.queries - 1u);
  // Neighbours then read neighbouring lines.
  let key = min(start + line % SIDE * 4u + line / SIDE, params.keys - 1u);
  var products = Block();
  for (var slab = 0u; slab < params.depth; slab += SIDE) {
    var moved = array<Quad, 2>();
    let along = slab + 4u * run;
    if is_shown && along < params.depth {
      moved = array(fetch_q(seat.starts, query, along), fetch_k(seat.starts, key, along));
    }
    slab_a[run * PITCH + line] = as_vector(moved[0]);
    slab_b[run * PITCH + line] = as_vector(moved[1]);
    workgroupBarrier();
    for (var at = 0u; at < select(0u, RUNS * PITCH, is_shown); at += PITCH) {
      var keys = Block();
      @unroll for (var n = 0u; n < 4u; n++) { keys[n] = slab_b[at + n * SIDE + seat.x]; }
      @unroll for (var row = 0u; row < 4u; row++) {
        let asked = slab_a[at + 4u * seat.y + row];
        @unroll for (var n = 0u; n < 16u; n++) {
          products[n % 4u][row] = fma(asked[n / 4u], keys[n % 4u][n / 4u], products[n % 4u][row]);
        }
      }
    }
    workgroupBarrier();
  }
  return products;
}

// Adds the values of every fourth key from `key`. A hidden one has a negative weight, and is passed
// over, since even a weight of zero would spread its NaN.
fn add_values(seat: Seat, tile: Tile, key: u32, weights: vec4f, before: Block) -> Block {
  let thread = seat.y * SIDE + seat.x;
  if tile.is_shown {
    let moved = min(key + 4u * seat.y, params.keys - 1u);
    slab_a[thread] = weights;
    slab_b[thread] = as_vector(fetch_v(seat.starts, moved, seat.left));
  }
  workgroupBarrier();
  var sums = before;
  if tile.is_shown && tile.has_hidden {
    for (var n = 0u; n < side(); n++) {
      let own = slab_a[seat.y * SIDE + n];
      let values = slab_b[n * SIDE + seat.x];
      @unroll for (var column = 0u; column < 4u; column++) {
        sums[column] = select(sums[column], sums[column] + own * values[column], own >= vec4(0.0));
      }
    }
  } else if tile.is_shown {
    for (var quad = 0u; quad < side(); quad += 4u) {
      @unroll for (var n = 0u; n < 4u; n++) {
        let own = slab_a[seat.y * SIDE + quad + n];
        let values = slab_b[(quad + n) * SIDE + seat.x];
        @unroll for (var column = 0u; column < 4u; column++) { sums[column] += own * values[column]; }
      }
    }
  }
  workgroupBarrier();
  return sums;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let item = quotient(group.x, params.bands);
  let top = (group.x - item * params.bands.x) * TILE;
  let part = group.z;
  let x = thread % SIDE;
  let y = min(thread / SIDE, SIDE - 1u);
  let seat = Seat(find_starts(item), top, group.y * TILE + 4u * x, x, y);
  if thread == 0u {
    atomicStore(&last_shown, 0u);
    atomicStore(&last_hidden, 0u);
  }
  workgroupBarrier();

  // The peaks are those of whole rows. The totals, and any NaN, are of the invocation's own keys.
  var peaks = vec4(lowest_T());
  var totals = vec4(0.0);
  var has_nan = vec4(false);
  var sums = Block();
  for (var start = part * TILE; start < keys_for(top + TILE - 1u); start += params.parts * TILE) {
    let hidden = hidden_pairs(find_biases(seat, start));
    if hidden != 0xffffu { atomicStore(&last_shown, start + TILE); }
    if hidden != 0u { atomicStore(&last_hidden, start + TILE); }
    workgroupBarrier();
    let is_shown = atomicLoad(&last_shown) > start;
    let has_hidden = atomicLoad(&last_hidden) > start;

    var scores = find_products(seat, start, is_shown);
    if is_shown {
      // Loading them again is cheaper than 16 registers, in which a compiler would keep them.
      let biases = find_biases(seat, start + opaque_zero());
      @unroll for (var n = 0u; n < 16u; n++) {
        let score = score_of(scores[n / 4u][n % 4u], biases[n / 4u][n % 4u]);
        has_nan[n % 4u] = has_nan[n % 4u] | is_nan_T(score);
        scores[n / 4u][n % 4u] = score;
      }
      slab_a[thread] = max(max(scores[0], scores[1]), max(scores[2], scores[3]));
    }
    workgroupBarrier();
    if is_shown {
      var highest = peaks;
      for (var other = 0u; other < side(); other++) { highest = max(highest, slab_a[y * SIDE + other]); }
      var factors = vec4(0.0);
      @unroll for (var row = 0u; row < 4u; row++) {
        let step = admit(peaks[row], highest[row]);
        peaks[row] = step.peak;
        factors[row] = step.factor;
      }
      totals *= factors;
      @unroll for (var column = 0u; column < 4u; column++) { sums[column] *= factors; }
      @unroll for (var n = 0u; n < 16u; n++) {
        let weight = decay_T(sub_T(scores[n / 4u][n % 4u], peaks[n % 4u]));
        totals[n % 4u] += weight;
        scores[n / 4u][n % 4u] = select(weight, -1.0, (hidden & (1u << n)) != 0u);
      }
    }
    workgroupBarrier();
    for (var key = start; key < start + 4u + opaque_zero(); key++) {
      sums = add_values(seat, Tile(is_shown, has_hidden), key, scores[0], sums);
      scores = Block(scores[1], scores[2], scores[3], scores[3]);
    }
  }

  slab_a[thread] = totals;
  slab_b[thread] = vec4f(has_nan);
  workgroupBarrier();
  totals = vec4(0.0);
  var nans = vec4(0.0);
  for (var other = 0u; other < side(); other++) {
    totals += slab_a[y * SIDE + other];
    nans += slab_b[y * SIDE + other];
  }
  @unroll for (var row = 0u; row < 4u; row++) { peaks[row] = pick_T(peaks[row], nan_T(), nans[row] > 0.0); }
  // A loop that shifts the rows up compiles the store, and all that is fused to it, only once.
  for (var query = top + 4u * y; query < min(top + 4u * y + 4u, params.queries); query++) {
    let own = Quad(sums[0].x, sums[1].x, sums[2].x, sums[3].x);
    put(item * params.queries + query, part, seat.left, own, State(peaks.x, totals.x));
    @unroll for (var column = 0u; column < 4u; column++) { sums[column] = sums[column].yzww; }
    peaks = peaks.yzww;
    totals = totals.yzww;
  }
}
