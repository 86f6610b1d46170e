// What the stages of one level of divide and conquer share; `ops/factoring/merging.py` has the
// method. A node joins two children, of which the left has `half` places unless the right is empty.
//
// Each place has a value and a weight. Places whose values nearly agree form a group with one pole,
// and the first is its anchor. The anchor's new value is the root of the secular equation that
// follows the pole. The others keep their values, as do places without weight, which have no group.

#type T
#const IS_SVD
#param size, depth, places
#input numbers, links

// The fields of `numbers`: for each place, in the order of the old values, and scaled.
const VALUE = 0u;
const WEIGHT = 1u;
// The sum of the squared weights before it in its group, which only for an anchor is zero.
const MASS_BEFORE = 2u;
// For each group.
const POLE = 3u;
const MASS = 4u;
// Its root less the nearer pole, which is the next one if this is negative.
const OFFSET = 5u;
// The factor for its weights that makes the computed roots exact.
const CORRECTION = 6u;
// The values of the last level, rising within each node, and not scaled.
const SORTED = 7u;

// The fields of `links`: for each place.
const SOURCE = 0u;
const GROUP = 1u;
// For each node.
const GROUPS = 2u;
const POWER = 3u;

const NO_GROUP = 0xffffffffu;

// Its `size` places begin at `start` in its matrix, and at `first` in each field.
struct Node { matrix: u32, start: u32, first: u32, size: u32 }
var<private> node: Node;

// Walks down from the root. Each left child is full before the right one gets any.
fn enter_node(index: u32) {
  var start = 0u;
  var size = params.size;
  var capacity = params.size;
  for (var level = params.depth; level > 0u; level--) {
    capacity = (capacity + 1u) / 2u;
    let left = min(size, capacity);
    let goes_right = ((index >> (level - 1u)) & 1u) == 1u;
    start += select(0u, left, goes_right);
    size = select(left, size - left, goes_right);
  }
  let matrix = index >> params.depth;
  node = Node(matrix, start, matrix * params.size + start, size);
}

fn address(field: u32, place: u32) -> u32 { return field * params.places + node.first + place; }
fn number(field: u32, place: u32) -> T { return load_numbers(address(field, place)); }
fn link(field: u32, place: u32) -> u32 { return load_links(address(field, place)); }

// The secular equation of an SVD is in the squares of its values.
fn gap(a: T, b: T) -> T {
  let difference = fenced_T(sub_T(a, b));
  if IS_SVD {
    return fenced_T(mul_ordinary_T(difference, add_T(a, b)));
  } else {
    return difference;
  }
}

// Kept as two numbers, its gap to every pole is accurate to a few roundings.
struct Root { origin: T, offset: T }

fn origin_of(group: u32, offset: T) -> u32 { return group + u32(has_sign_T(offset)); }

fn root_of(group: u32) -> Root {
  let offset = number(OFFSET, group);
  return Root(number(POLE, origin_of(group, offset)), offset);
}

fn gap_to_root(pole: T, root: Root) -> T {
  return fenced_T(sub_T(gap(pole, root.origin), root.offset));
}
