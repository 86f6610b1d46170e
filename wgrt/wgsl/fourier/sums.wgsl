// A pass of any radix, in one shader. An invocation adds up results k and radix - k of a column, as
// `fourier/odd` does. The `pairs` workgroups that read the same columns follow one another.

#import fourier/columns
#const THREADS
#param columns, pairs: Divisor, root_step
#input roots
#needs plus, minus, plus_scaled, over_i, real_C, imag_C

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let block = quotient(workgroup.x + params.origin.x, params.pairs);
  let k = workgroup.x + params.origin.x - block * params.pairs.x;
  let column = block * THREADS + thread;
  if column >= params.columns { return; }
  let radix = params.radix;
  let source = source_of(column);

  var cosines = element(source, 0u);
  var sines = Z();
  var steps = 0u;
  for (var j = 1u; 2u * j <= radix; j++) {
    steps = min(steps + k, steps + k - radix);
    let root = load_roots(steps * params.root_step);
    let early = element(source, j);
    // The middle of an even column has no partner, and its sine is zero.
    let late = select(element(source, radix - j), Z(), 2u * j == radix);
    cosines = plus_scaled(cosines, plus(early, late), real_C(root));
    sines = plus_scaled(sines, minus(late, early), imag_C(root));
  }

  let to = destination_of(column);
  let count = select(2u, 1u, (k == 0u) | (2u * k == radix));
  var place = k;
  var across = over_i(sines);
  for (var result = 0u; result < count; result++) {
    put(turned_or_finished(plus(cosines, across), to, place), to, place);
    place = radix - k;
    across = over_i(over_i(across));
  }
}
