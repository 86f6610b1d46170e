// Attention with no shared memory. An invocation takes one part of ROWS queries, a key at a time,
// and keeps QUADS quads of their results.
//
// With SHARES_KEYS a workgroup's queries are of one matrix. They then read the same key at the same
// time, which costs a software driver one scalar load. With HOLDS_QUERIES the depth is HELD quads.

#import attention/operands
#const THREADS, ROWS, QUADS, HELD, SHARES_KEYS, HOLDS_QUERIES
#param items, queries, bands: Divisor

// The queries of one matrix that go together.
const BAND = select(1u, THREADS, SHARES_KEYS) * ROWS;

var<private> held: array<array<Quad, HELD>, ROWS>;
var<private> sums: array<array<Quad, QUADS>, ROWS>;
var<private> states: array<State, ROWS>;

fn query_at(top: u32, row: u32) -> u32 { return min(top + row, params.queries - 1u); }

fn add_products(a: Quad, b: Quad, products: Quad) -> Quad {
  var result = products;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    result[lane] = mul_add_T(a[lane], b[lane], result[lane]);
  }
  return result;
}

fn products_with(starts: Starts, top: u32, key: u32) -> array<T, ROWS> {
  var lanes = array<Quad, ROWS>();
  if HOLDS_QUERIES {
    @unroll for (var quad = 0u; quad < HELD; quad++) {
      let own = fetch_k(starts, key, 4u * quad);
      @unroll for (var row = 0u; row < ROWS; row++) {
        lanes[row] = add_products(held[row][quad], own, lanes[row]);
      }
    }
  } else {
    var along = 0u;
    loop {
      let own = fetch_k(starts, key, along);
      @unroll for (var row = 0u; row < ROWS; row++) {
        lanes[row] = add_products(fetch_q(starts, query_at(top, row), along), own, lanes[row]);
      }
      along += 4u;
      continuing { break if along >= params.depth; }
    }
  }
  var products = array<T, ROWS>();
  @unroll for (var row = 0u; row < ROWS; row++) {
    products[row] = lanes[row][0];
    @unroll for (var lane = 1u; lane < 4u; lane++) {
      products[row] = add_T(products[row], lanes[row][lane]);
    }
  }
  return products;
}

// Even a weight of zero would spread the NaN of a hidden value.
fn unless_hidden(values: Quad, bias: T) -> Quad {
  var result = values;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    result[lane] = select(values[lane], T(), is_hidden(bias));
  }
  return result;
}

// It takes the first of each row's biases. A branch on a row's own bias would make a software
// driver mask every store to the sums.
fn add_key(starts: Starts, top: u32, left: u32, key: u32, biases: array<Quad, ROWS>) {
  let products = products_with(starts, top, key);
  var steps = array<Admission, ROWS>();
  var rises = false;
  @unroll for (var row = 0u; row < ROWS; row++) {
    let step = admit(states[row].peak, score_of(products[row], biases[row][0]));
    states[row] = State(step.peak, blend(step, states[row].total, one_T()));
    steps[row] = step;
    rises |= step.rises;
  }
  if rises {
    @unroll for (var n = 0u; n < ROWS * QUADS; n++) {
      sums[n % ROWS][n / ROWS] = scaled(steps[n % ROWS].factor, sums[n % ROWS][n / ROWS]);
    }
  }
  @unroll for (var quad = 0u; quad < QUADS; quad++) {
    let values = fetch_v(starts, key, left + 4u * quad);
    @unroll for (var row = 0u; row < ROWS; row++) {
      let own = unless_hidden(values, biases[row][0]);
      sums[row][quad] = add_scaled(steps[row].weight, own, sums[row][quad]);
    }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let band = select(group.x * THREADS + thread, group.x, SHARES_KEYS);
  let matrix = quotient(band, params.bands);
  let band_top = (band - matrix * params.bands.x) * BAND;
  let top = band_top + select(0u, thread * ROWS, SHARES_KEYS);
  let part = matrix / params.items;
  if part >= params.parts { return; }
  let item = matrix - part * params.items;
  let starts = find_starts(item);
  let left = group.y * QUADS * 4u;
  @unroll for (var row = 0u; row < ROWS; row++) {
    states[row] = empty_state();
    if HOLDS_QUERIES {
      @unroll for (var quad = 0u; quad < HELD; quad++) {
        held[row][quad] = fetch_q(starts, query_at(top, row), 4u * quad);
      }
    }
  }

  let stop = keys_for(band_top + BAND - 1u);
  for (var first = 4u * part; first < stop; first += 4u * params.parts) {
    var biases = array<Quad, ROWS>();
    var is_shown = false;
    @unroll for (var row = 0u; row < ROWS; row++) {
      biases[row] = fetch_biases(starts, query_at(top, row), first);
      is_shown |= !are_all_hidden(biases[row]);
    }
    // After a `continue`, lavapipe would no longer know that `first` is the same for all.
    if is_shown {
      var key = first;
      // Tested last, because lavapipe runs the body of a `for` once more with every lane off.
      loop {
        add_key(starts, top, left, key, biases);
        @unroll for (var row = 0u; row < ROWS; row++) {
          biases[row] = Quad(biases[row][1], biases[row][2], biases[row][3], T());
        }
        key++;
        continuing { break if key >= min(first + 4u, stop); }
      }
    }
  }

  // Loops that shift the sums down compile the store, and all that is fused to it, only once.
  for (var query = top; query < min(top + ROWS, params.queries); query++) {
    for (var column = left; column < min(left + 4u * QUADS, params.width); column += 4u) {
      put(item * params.queries + query, part, column, sums[0][0], states[0]);
      @unroll for (var later = 1u; later < QUADS; later++) { sums[0][later - 1u] = sums[0][later]; }
    }
    @unroll for (var later = 1u; later < ROWS; later++) {
      sums[later - 1u] = sums[later];
      states[later - 1u] = states[later];
    }
  }
}
