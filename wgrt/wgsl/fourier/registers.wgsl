// A pass of radix A * B, in which an invocation holds a column in registers. It makes B butterflies
// of A values, turns the results by `roots` of the radix, and makes A butterflies of B.

#import fourier/columns
#import fourier/butterflies
#type A, B
#const THREADS, IS_LAST, IS_DOUBLE
#param columns, roots: array<vec4u>
#needs butterfly_A, butterfly_B

fn root_of(k: u32, n: u32) -> C {
  if IS_DOUBLE {
    return params.roots[k * (A * B / n)];
  } else {
    return params.roots[k * (A * B / n)].xy;
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let column = (workgroup.x + params.origin.x) * THREADS + thread;
  if column >= params.columns { return; }
  let source = source_of(column);
  var held: array<Z, A * B>;
  @unroll for (var b = 0u; b < B; b++) {
    var values: array<Z, A>;
    @unroll for (var a = 0u; a < A; a++) { values[a] = element(source, a * B + b); }
    let results = butterfly_A(values);
    @unroll for (var a = 0u; a < A; a++) { held[a * B + b] = results[a]; }
  }

  let to = destination_of(column);
  @unroll for (var a = 0u; a < A; a++) {
    var values: array<Z, B>;
    @unroll for (var b = 0u; b < B; b++) { values[b] = held[a * B + b]; }
    // The bounds leave out the turns by nothing.
    @unroll for (var b = 1u; b < B * min(a, 1u); b++) {
      values[b] = times(values[b], opened(root_of(a * b, A * B)));
    }
    var results = butterfly_B(values);
    if IS_LAST {
      @unroll for (var b = 0u; b < B; b++) { results[b] = finished(results[b]); }
    } else {
      @unroll for (var b = 1u - min(a, 1u); b < B; b++) {
        results[b] = turned(results[b], to, b * A + a);
      }
    }
    @unroll for (var b = 0u; b < B; b++) { put(results[b], to, b * A + a); }
  }
}
