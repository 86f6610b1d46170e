// Between the spectrum of 2 * half real values, and that of the same values taken as `half` complex
// ones. Either way, elements k and half - k come of the same two, and an invocation makes RUN pairs.
//
// The real values' spectrum has one element more, and its two ends are real.

#type T, C
#const THREADS, RUN
#param count, inner: Divisor, pairs: Divisor, half, is_inverse
#input x, turns
#output y
#needs opened, closed, plus, minus, times, conj_C, over_i_C, real_C, C_from_parts

fn end_or_whole(z: C, is_end: bool) -> C { return select(z, C_from_parts(real_C(z), T()), is_end); }

fn exchange(index: u32) {
  let inner = params.inner.x;
  let pair = quotient(index, params.inner);
  let line = quotient(pair, params.pairs);
  let k = pair - line * params.pairs.x;
  let mirror = params.half - k;
  let is_inverse = params.is_inverse != 0u;
  let source = index + (line * (params.half + u32(is_inverse)) - pair) * inner;
  let destination = index + (line * (params.half + u32(!is_inverse)) - pair) * inner;

  let is_end = (k == 0u) & is_inverse;
  let wraps = (k == 0u) & !is_inverse;
  let early = opened(end_or_whole(load_x(source + k * inner), is_end));
  let late = opened(conj_C(end_or_whole(load_x(source + select(mirror, 0u, wraps) * inner), is_end)));
  let turn = over_i_C(load_turns(k));
  let even = plus(early, late);
  let odd = times(minus(early, late), opened(select(turn, conj_C(turn), is_inverse)));
  store_y(destination + k * inner, closed(plus(even, odd)));
  if (mirror != k) & !is_end {
    let result = end_or_whole(conj_C(closed(minus(even, odd))), wraps);
    store_y(destination + mirror * inner, result);
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  var index = (workgroup.x + params.origin.x) * THREADS * RUN + thread;
  let stop = min(index + THREADS * RUN, params.count);
  if index >= stop { return; }
  loop {
    exchange(index);
    index += THREADS;
    continuing { break if index >= stop; }
  }
}
