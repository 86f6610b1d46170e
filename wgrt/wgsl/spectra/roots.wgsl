// Solves each node's secular equation, 1 + sum(mass / (pole - root)) = 0, which has one root after
// each pole. An invocation takes one place, and works if that is an anchor.

#import spectra/merges
#import spectra/bisect
#type T
#const THREADS, IS_SVD
#param count, capacity
#output numbers

var<private> groups: u32;
var<private> origin: T;
// Whether the root is nearer to the next pole, and how far from its origin it can be.
var<private> looks_back: bool;
var<private> reach: T;

// The sum rises from each pole to the next.
fn is_before_root(trial: Root) -> bool {
  var sum = one_T();
  for (var group = 0u; group < groups; group++) {
    let distance = gap_to_root(number(POLE, group), trial);
    sum = add_T(sum, div_ordinary_T(number(MASS, group), distance));
  }
  return has_sign_T(sum);
}

fn with_direction(magnitude: T) -> T { return pick_T(magnitude, neg_T(magnitude), looks_back); }

fn is_reached(trial: T) -> bool {
  if less_T(reach, trial) { return false; }
  return is_before_root(Root(origin, with_direction(trial))) != looks_back;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.count { return; }
  enter_node(index / params.capacity);
  let place = index % params.capacity;
  if place >= node.size { return; }
  let group = link(GROUP, place);
  if (group == NO_GROUP) | !is_zero_T(number(MASS_BEFORE, place)) { return; }

  groups = link(GROUPS, 0u);
  origin = number(POLE, group);
  looks_back = false;
  reach = power_of_two_T(EXPONENT_PAST_ALL);
  if group + 1u < groups {
    let next = number(POLE, group + 1u);
    reach = mul_T(gap(next, origin), power_of_two_T(-1));
    looks_back = is_before_root(Root(origin, reach));
    origin = pick_T(origin, next, looks_back);
  }
  let offset = with_direction(bisected(number(OFFSET, group)));
  store_numbers(address(OFFSET, group), offset);
  if IS_SVD {
    store_numbers(address(VALUE, place), sqrt_T(mul_add_T(origin, origin, offset)));
  } else {
    store_numbers(address(VALUE, place), add_T(origin, offset));
  }
}
