// Walks RANK axes, the innermost first. Each has a length, and strides in the source (x) and in
// the target (y). A negative stride is a u32 that wraps around.

#const RANK
#param lengths: array<Divisor>, strides: array<vec4u>, starts: vec4u

struct Walk { positions: array<u32, RANK>, at: vec2u }

fn walk_from(index: u32) -> Walk {
  var walk: Walk;
  walk.at = params.starts.xy;
  var rest = index;
  @unroll for (var axis = 0u; axis < RANK; axis++) {
    let further = select(quotient(rest, params.lengths[axis]), 0u, axis + 1u == RANK);
    walk.positions[axis] = rest - further * params.lengths[axis].x;
    walk.at += walk.positions[axis] * params.strides[axis].xy;
    rest = further;
  }
  return walk;
}

// Carries like an odometer, which is cheaper than dividing. After the last place comes the first.
fn advance(walk: ptr<function, Walk>) {
  var carries = true;
  @unroll for (var axis = 0u; axis < RANK; axis++) {
    let position = (*walk).positions[axis];
    let wraps = carries & (position + 1u == params.lengths[axis].x);
    let next = select(position + u32(carries), 0u, wraps);
    (*walk).positions[axis] = next;
    (*walk).at += (next - position) * params.strides[axis].xy;
    carries = wraps;
  }
}
