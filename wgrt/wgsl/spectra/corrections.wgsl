// Finds the weights for which a node's computed roots are exact, as Gu and Eisenstat do. Vectors
// made of those are orthogonal however close the roots are. An invocation takes one group.

#import spectra/merges
#type T
#const THREADS
#param count, capacity
#output numbers

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.count { return; }
  enter_node(index / params.capacity);
  let own = index % params.capacity;
  if node.size == 0u { return; }
  let groups = link(GROUPS, 0u);
  if own >= groups { return; }

  // Roots and poles alternate, so the product of these ratios stays in range all the way.
  let pole = number(POLE, own);
  var product = one_T();
  for (var other = 0u; other < groups; other++) {
    let below = pick_T(gap(pole, number(POLE, other)), number(MASS, own), other == own);
    let ratio = fenced_T(div_ordinary_T(gap_to_root(pole, root_of(other)), below));
    product = mul_ordinary_T(product, ratio);
  }
  store_numbers(address(CORRECTION, own), sqrt_T(abs_T(product)));
}
