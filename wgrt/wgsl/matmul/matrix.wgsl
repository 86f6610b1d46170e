// The operand b of a product, where it is a matrix in memory.

#import matmul/parts
#import run_load S=b
#const IN_QUADS_b
#input b

// Places count quads where the rows are whole quads, which saves two shifts at each load.
const B_UNIT = select(1u, 4u, IN_QUADS_b);

// Up to four neighbouring columns.
struct Columns { start: u32, count: u32 }

fn find_columns(part: Part, column: u32) -> Columns {
  let first = min(column, (params.columns - 1u) & ~3u);
  return Columns((part.b + first) / B_UNIT, params.columns - first);
}

// How far a row lies from the first.
alias RowOfB = u32;

fn find_row_of_b(k: u32) -> RowOfB { return k * (params.columns / B_UNIT); }

fn add_rows_of_b(row: RowOfB, more: RowOfB) -> RowOfB { return row + more; }

// A row that is not needed may lie past the end.
fn fetch_row_of_b(columns: Columns, row: RowOfB, is_needed: bool) -> Quad {
  let at = columns.start + select(0u, row, is_needed);
  if IN_QUADS_b { return load4_b(at); } else { return run_of_b(at, columns.count); }
}

fn fetch_b(columns: Columns, k: u32) -> Quad {
  return fetch_row_of_b(columns, find_row_of_b(k), true);
}
