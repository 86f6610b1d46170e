// Writes one batch, normalized. The planner defines `store_unit`, `weights_at` and `biases_at`.

fn put_batch(segment: Segment, step: u32, batch: Batch, scaling: Scaling) {
  @unroll for (var unit = 0u; unit < UNITS; unit++) {
    let offset = offset_of(segment, step, unit);
    let column = segment.column + min(offset, segment.length - LANES);
    let weights = weights_at(column);
    let biases = biases_at(column);
    var values: array<T, LANES>;
    @unroll for (var lane = 0u; lane < LANES; lane++) {
      let value = batch.values[unit * LANES + lane];
      values[lane] = normalized(value, scaling, weights[lane], biases[lane]);
    }
    if offset < segment.count {
      store_unit(segment.first + offset * params.inner.x, values);
    }
  }
}
