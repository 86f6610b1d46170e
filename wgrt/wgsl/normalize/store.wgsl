// Writes one batch, normalized.

#import normalize/batch
#import lanes S=weight
#import lanes S=bias
#output y
#needs Scaling, normalized

fn put_batch(segment: Segment, step: u32, batch: Batch, scaling: Scaling) {
  @unroll for (var unit = 0u; unit < UNITS; unit++) {
    let offset = offset_of(segment, step, unit);
    let column = segment.column + min(offset, segment.length - LANES);
    let weights = lanes_of_weight(column);
    let biases = lanes_of_bias(column);
    var values: array<T, LANES>;
    @unroll for (var lane = 0u; lane < LANES; lane++) {
      let value = batch.values[unit * LANES + lane];
      values[lane] = normalized(value, scaling, weights[lane], biases[lane]);
    }
    if offset < segment.count {
      let at = segment.first + offset * params.inner.x;
      if IN_QUADS {
        store4_y(at / 4u, values);
      } else {
        store_y(at, values[0]);
      }
    }
  }
}
