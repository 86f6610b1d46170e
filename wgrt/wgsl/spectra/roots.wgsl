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
var<private> next_pole: T;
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

fn choose_direction(is_past_halfway: bool) {
  looks_back = is_past_halfway;
  origin = pick_T(origin, next_pole, looks_back);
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
  next_pole = number(POLE, min(group + 1u, groups - 1u));
  looks_back = false;
  // Halfway to the next pole. The last root has no such bound, and is never probed.
  let halfway = shifted_T(gap(next_pole, origin), -1);
  reach = pick_T(halfway, power_of_two_T(EXPONENT_PAST_ALL), group + 1u == groups);
  let offset = with_direction(bisected(reach, number(OFFSET, group)));
  store_numbers(address(OFFSET, group), offset);
  if IS_SVD {
    store_numbers(address(VALUE, place), sqrt_T(add_T(mul_ordinary_T(origin, origin), offset)));
  } else {
    store_numbers(address(VALUE, place), add_T(origin, offset));
  }
}
