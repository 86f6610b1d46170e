// Attention in software f64. An invocation takes one part of one query, and COLUMNS of its results.
//
// Every operation is inlined as hundreds of instructions, and FXC's time grows with their number and
// with how deep in loops they lie. So each is written once, and none lies deeper than two loops.

#import attention/operands
#const THREADS, COLUMNS
#param items, queries

// The total of the weights follows the last sum in use, as the sum of a column of ones.
var<private> sums: array<T, COLUMNS + 4u>;

fn product_of(starts: Starts, query: u32, key: u32) -> T {
  let q = starts.q + query * params.row_strides.x;
  let k = starts.k + key * params.row_strides.y;
  var product = T();
  for (var along = 0u; along < params.depth; along++) {
    product = mul_add_T(load_q(q + along), load_k(k + along), product);
  }
  return product;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let index = group.x * THREADS + thread;
  let row = index % (params.items * params.queries);
  let part = index / (params.items * params.queries);
  if part >= params.parts { return; }
  let starts = find_starts(row / params.queries);
  let query = row % params.queries;
  let left = group.y * COLUMNS;
  let count = min(COLUMNS + opaque_zero(), params.width - left);

  var peak = lowest_T();
  // A stretch is four keys.
  let leap = 4u * params.parts - 3u;
  for (var key = 4u * part; key < keys_for(query); key += select(1u, leap, key % 4u == 3u)) {
    var bias = T();
    if HAS_MASK { bias = load_mask(starts.mask + query * params.row_strides.w + key); }
    if !is_hidden(bias) {
      let step = admit(peak, score_of(product_of(starts, query, key), bias));
      peak = step.peak;
      let v = starts.v + key * params.row_strides.z + left;
      for (var column = 0u; column <= count; column++) {
        let value = select(one_T(), load_v(v + min(column, count - 1u)), column < count);
        sums[column] = blend(step, sums[column], value);
      }
    }
  }

  for (var column = 0u; column < count; column += 4u) {
    let own = Quad(sums[column], sums[column + 1u], sums[column + 2u], sums[column + 3u]);
    put(row, part, left + column, own, State(peak, sums[count]));
  }
}
