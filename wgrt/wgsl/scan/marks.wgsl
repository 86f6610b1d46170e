// Packs `count` flags into words, the first in the lowest bit. An invocation makes one word.

#const THREADS
#param count
#input flags
#output y

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let word = (workgroup.x + params.origin.x) * THREADS + thread;
  if 32u * word >= params.count {
    return;
  }
  let count = min(params.count - 32u * word, 32u);
  var bits = 0u;
  var done = 0u;
  loop {
    let quad = load4_flags(8u * word + done / 4u);
    bits |= (quad[0] | (quad[1] << 1u) | (quad[2] << 2u) | (quad[3] << 3u)) << done;
    done += 4u;
    continuing { break if done >= count; }
  }
  store_y(word, bits & (~0u >> (32u - count)));
}
