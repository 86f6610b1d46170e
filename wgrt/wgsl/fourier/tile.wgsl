// Columns in shared memory, as `radix` rows of `tile_columns`.

#type C
#const TILE
#param radix, root_step
#input roots
#needs Z

var<workgroup> tile: array<Z, TILE>;

// Mixes an index's higher digits into its lowest, so that no power of two is a stride along a bank.
fn cell(at: u32) -> u32 { return at ^ (((at >> 4u) ^ (at >> 8u)) & 15u); }

// As `quotient`, for a dividend under 2^14.
fn small_quotient(dividend: u32, divisor: vec4u) -> u32 {
  return (dividend * ((divisor.y >> 17u) + 1u)) >> (14u + divisor.z);
}

fn root_of(k: u32, n: u32) -> C { return load_roots(k * (params.radix / n) * params.root_step); }
