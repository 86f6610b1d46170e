// How the shaders of this folder read q, k, v and the mask. The mask is always added to the scores.
//
// The parts of a query take stretches of keys in turn. So they all have work when only the start of
// a cache is in use.

#import attention/online
#import run_load S=q
#import run_load S=k
#import run_load S=mask
#const HAS_MASK, IN_QUADS_v
#param lengths: array<vec4u>, strides: array<vec4u>, outermost, keys, depth, reach
#param offsets: vec4u, row_strides: vec4u
#input v, scale

// Where the matrices of one item of the batch start.
struct Starts { q: u32, k: u32, v: u32, mask: u32 }

fn find_starts(item: u32) -> Starts {
  // The batch axes are listed innermost first. A stride has a lane for each operand.
  var starts = params.offsets;
  var rest = item;
  for (var axis = 0u; axis < params.outermost; axis++) {
    let outer = rest / params.lengths[axis].x;
    starts += (rest - outer * params.lengths[axis].x) * params.strides[axis];
    rest = outer;
  }
  starts += rest * params.strides[params.outermost];
  return Starts(starts.x, starts.y, starts.z, starts.w);
}

// How many keys a query may see. `reach` is that of the first, and may be negative.
fn keys_for(query: u32) -> u32 {
  return min(u32(max(bitcast<i32>(query + params.reach), 0)), params.keys);
}

fn fetch_q(starts: Starts, query: u32, along: u32) -> Quad {
  return run_of_q(starts.q + query * params.row_strides.x + along, params.depth - along);
}

fn fetch_k(starts: Starts, key: u32, along: u32) -> Quad {
  return run_of_k(starts.k + key * params.row_strides.y + along, params.depth - along);
}

// Past the edge it gives the last columns again, which are not stored.
fn fetch_v(starts: Starts, key: u32, column: u32) -> Quad {
  let row = starts.v + key * params.row_strides.z;
  if IN_QUADS_v {
    return load4_v((row + min(column, params.width - 4u)) / 4u);
  } else {
    var run = Quad();
    @unroll for (var lane = 0u; lane < 4u; lane++) {
      run[lane] = load_v(row + min(column + lane, params.width - 1u));
    }
    return run;
  }
}

// What is added to the scores of the four keys from `first`, of which some may be past the end.
fn fetch_biases(starts: Starts, query: u32, first: u32) -> Quad {
  var biases = Quad();
  if HAS_MASK {
    let key = min(first, (params.keys - 1u) & ~3u);
    biases = run_of_mask(starts.mask + query * params.row_strides.w + key, params.keys - key);
  }
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    biases[lane] = pick_T(lowest_T(), biases[lane], first + lane < keys_for(query));
  }
  return biases;
}

fn are_all_hidden(biases: Quad) -> bool {
  return is_hidden(biases[0]) & is_hidden(biases[1]) & is_hidden(biases[2]) & is_hidden(biases[3]);
}

// The product of a hidden key may be anything.
fn score_of(product: T, bias: T) -> T {
  return pick_T(mul_add_T(product, load_scale(0u), bias), bias, is_hidden(bias));
}
