// One pass of a scan down columns. The input is blocks of `block` elements, in rows of `width`. Each
// block is cut into `parts` segments of `chunk` elements, and an invocation walks down LANES columns
// of one, from their carries. It stores their scan, or with ONLY_TOTALS just its last row.

#import lanes S=x
#import lanes S=carries
#type T
#const THREADS, RUN, IN_RUNS, ONLY_TOTALS
#param columns, block, chunk, width: Divisor, parts: Divisor, is_exclusive
#input identity
#output y
#needs combine

fn put(at: u32, values: array<T, LANES>) {
  if IN_QUADS { store4_y(at / 4u, values); } else { store_y(at, values[0]); }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let column = ((workgroup.x + params.origin.x) * THREADS + thread) * LANES;
  if column >= params.columns {
    return;
  }
  let segment = quotient(column, params.width);
  let block = quotient(segment, params.parts);
  let start = block * params.block + (segment - block * params.parts.x) * params.chunk;
  let stop = start + min(params.chunk, (block + 1u) * params.block - start);

  // With IN_RUNS, `latest` is `before` combined with a short `run`, as in `cursor.wgsl`.
  var latest = lanes_of_carries(column);
  var before = latest;
  var run = latest;
  var at = start + column - segment * params.width.x;
  var done = 0u;
  loop {
    if done % RUN == 0u {
      before = latest;
      @unroll for (var lane = 0u; lane < LANES; lane++) { run[lane] = load_identity(0u); }
    }
    let values = lanes_of_x(at);
    var results = latest;
    @unroll_if_quick for (var lane = 0u; lane < LANES; lane++) {
      if IN_RUNS {
        run[lane] = combine(run[lane], values[lane]);
        latest[lane] = combine(before[lane], run[lane]);
      } else {
        latest[lane] = combine(latest[lane], values[lane]);
      }
      results[lane] = select(latest[lane], results[lane], params.is_exclusive != 0u);
    }
    if !ONLY_TOTALS { put(at, results); }
    at += params.width.x;
    done++;
    continuing { break if at >= stop; }
  }
  if ONLY_TOTALS { put(column, latest); }
}
