// Lists the positions of the set bits of `words` words, from `first_word` of a longer row. `ends`
// counts the bits of that row up to the end of each word. An invocation takes BITS bits.
//
// y is the `count` entries of the list from `first`. Those of other words are left as they are.

#const THREADS, BITS
#param words, first_word, first, count
#input bits, ends
#output y

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let own = ((workgroup.x + params.origin.x) * THREADS + thread) * BITS;
  let word = own / 32u;
  if word >= params.words {
    return;
  }
  let onwards = load_bits(word) >> (own % 32u);
  var left = onwards & (~0u >> (32u - BITS));
  var entry = load_ends(word) - countOneBits(onwards) - params.first;
  while left != 0u {
    let rest = left & (left - 1u);
    if entry < params.count {
      store_y(entry, 32u * params.first_word + own + countOneBits((left ^ rest) - 1u));
    }
    left = rest;
    entry++;
  }
}
