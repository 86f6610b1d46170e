// Finds the operands of one part of c = a @ b. A part is one matrix of the batch, summed over at
// most `params.part_depth` of the shared axis. Results are laid out as [slice of the axis][batch].

struct Part {
  // The first element of each operand.
  a: u32,
  b: u32,
  c: u32,
  depth: u32,
}

fn find_part(index: u32) -> Part {
  let slice = index / params.batches;
  let batch = index - slice * params.batches;
  // Each batch axis is (its length, a's stride, b's stride), innermost first.
  var starts = vec2(0u);
  var rest = batch;
  for (var axis = 0u; axis < params.outermost; axis++) {
    let outer = rest / params.axes[axis].x;
    starts += (rest - outer * params.axes[axis].x) * params.axes[axis].yz;
    rest = outer;
  }
  starts += rest * params.axes[params.outermost].yz;
  let skipped = slice * params.part_depth;
  return Part(
    starts.x + skipped,
    starts.y + skipped * params.columns,
    index * params.rows * params.columns,
    min(params.part_depth, params.depth - skipped),
  );
}
