// Transforms of 1, 2, 4 and 8 values in registers. `root_of(k, n)` is exp(-2 pi i k / n).

#needs Z, plus, minus, times, over_i, opened, root_of

fn butterfly_1(v: array<Z, 1>) -> array<Z, 1> { return v; }

fn butterfly_2(v: array<Z, 2>) -> array<Z, 2> { return array(plus(v[0], v[1]), minus(v[0], v[1])); }

fn butterfly_4(v: array<Z, 4>) -> array<Z, 4> {
  let even = butterfly_2(array(v[0], v[2]));
  let odd = butterfly_2(array(v[1], v[3]));
  let first = butterfly_2(array(even[0], odd[0]));
  let second = butterfly_2(array(even[1], over_i(odd[1])));
  return array(first[0], second[0], first[1], second[1]);
}

fn butterfly_8(v: array<Z, 8>) -> array<Z, 8> {
  let even = butterfly_4(array(v[0], v[2], v[4], v[6]));
  let odd = butterfly_4(array(v[1], v[3], v[5], v[7]));
  let eighth = opened(root_of(1u, 8u));
  let a = butterfly_2(array(even[0], odd[0]));
  let b = butterfly_2(array(even[1], times(odd[1], eighth)));
  let c = butterfly_2(array(even[2], over_i(odd[2])));
  let d = butterfly_2(array(even[3], over_i(times(odd[3], eighth))));
  return array(a[0], b[0], c[0], d[0], a[1], b[1], c[1], d[1]);
}
