// The transform of an odd number N of values in registers. Results k and N - k share the cosines'
// sum and the sines', and so do values j and N - j, which leaves a quarter of the products.

#type N
#needs Z, plus, minus, plus_scaled, scaled, over_i, root_of, real_C, imag_C

fn butterfly_N(v: array<Z, N>) -> array<Z, N> {
  var results = v;
  var folded = v;
  @unroll for (var j = 1u; j < N / 2u + 1u; j++) {
    folded[j] = plus(v[j], v[N - j]);
    folded[N - j] = minus(v[N - j], v[j]);
    results[0] = plus(results[0], folded[j]);
  }
  @unroll for (var k = 1u; k < N / 2u + 1u; k++) {
    var cosines = plus_scaled(v[0], folded[1], real_C(root_of(k, N)));
    var sines = scaled(folded[N - 1u], imag_C(root_of(k, N)));
    @unroll for (var j = 2u; j < N / 2u + 1u; j++) {
      let root = root_of(j * k % N, N);
      cosines = plus_scaled(cosines, folded[j], real_C(root));
      sines = plus_scaled(sines, folded[N - j], imag_C(root));
    }
    results[k] = plus(cosines, over_i(sines));
    results[N - k] = minus(cosines, over_i(sines));
  }
  return results;
}
