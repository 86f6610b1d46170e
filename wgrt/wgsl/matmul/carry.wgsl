// Keeps an invocation's sums for many rows between the blocks of a "held" shader. An array that is
// indexed at run time costs a software driver as much for 64 bits as for 32, so they go in pairs.

#type T
#const MOST_ROWS
#needs QUADS, Quad

var<private> carried_pairs: array<array<vec2<u64>, QUADS>, MOST_ROWS>;

fn carried(row: u32, quad: u32) -> Quad {
  let pairs = carried_pairs[row][quad];
  let sums = bitcast<vec4<T>>(vec4(vec2u(pairs), vec2u(pairs >> vec2(32u))));
  return Quad(sums.x, sums.z, sums.y, sums.w);
}

fn carry(row: u32, quad: u32, more: Quad) {
  let old = carried(row, quad);
  let sums = vec4(old[0], old[1], old[2], old[3]) + vec4(more[0], more[1], more[2], more[3]);
  let bits = bitcast<vec4u>(sums);
  carried_pairs[row][quad] = vec2<u64>(bits.xz) | (vec2<u64>(bits.yw) << vec2(32u));
}

// Gives `sums` unchanged, but the first now depends on them all. Otherwise LLVM moves each sum's
// multiply-adds down to its own store, where every one waits for the one before it.
fn tie_together(sums: array<Quad, QUADS>) -> array<Quad, QUADS> {
  var bits = 0u;
  @unroll for (var n = 0u; n < 4u * QUADS; n++) { bits |= bitcast<u32>(sums[n / 4u][n % 4u]); }
  var tied = sums;
  tied[0][0] = bitcast<T>(bitcast<u32>(sums[0][0]) | (bits & opaque_zero()));
  return tied;
}
