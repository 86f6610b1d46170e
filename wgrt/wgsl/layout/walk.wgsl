// Walks RANK axes, the innermost first. Each entry of `params.axes` is a length, a stride in the
// source and a stride in the target. A negative stride is a u32 that wraps around.

struct Walk { positions: array<u32, RANK>, at: vec2u }

fn walk_from(index: u32) -> Walk {
  var walk: Walk;
  walk.at = vec2(params.source_start, params.target_start);
  var rest = index;
  @unroll for (var axis = 0u; axis < RANK; axis++) {
    let further = select(rest / params.axes[axis].x, 0u, axis + 1u == RANK);
    walk.positions[axis] = rest - further * params.axes[axis].x;
    walk.at += walk.positions[axis] * params.axes[axis].yz;
    rest = further;
  }
  return walk;
}

// Carries like an odometer, since divisions are slow. After the last place comes the first.
fn advance(walk: ptr<function, Walk>) {
  var carries = true;
  @unroll for (var axis = 0u; axis < RANK; axis++) {
    let position = (*walk).positions[axis];
    let wraps = carries & (position + 1u == params.axes[axis].x);
    let next = select(position + u32(carries), 0u, wraps);
    (*walk).positions[axis] = next;
    (*walk).at += (next - position) * params.axes[axis].yz;
    carries = wraps;
  }
}
