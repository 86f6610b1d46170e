// The operand b of a product, where it is a matrix in memory.

#import matmul/parts
#import run_load S=b

// Up to four neighbouring columns.
struct Columns { start: u32, count: u32 }

fn find_columns(part: Part, column: u32) -> Columns {
  let first = min(column, (params.columns - 1u) & ~3u);
  return Columns(part.b + first, params.columns - first);
}

fn fetch_b(columns: Columns, k: u32) -> Quad {
  return run_of_b(columns.start + k * params.columns, columns.count);
}
