// Householder QR of the first `width` columns of matrices. A member has a chunk of one column.
//
// It gives R, and Q as I - V adjoint(Y). V's columns are the reflectors' vectors. A column of Y
// starts as a multiple of V's, and later reflectors then act on it just as on the matrix's columns.
// So every member has the same work at every step: first the product of its chunk with that of
// the pivot column, and in the next phase the reflection.
//
// The upper triangle of `panel` becomes R.

#import factor/phases
#import factor/reflector
#type T, R
#param rows, width, chunks, chunk_rows, source_start, source_stride, source_size
#input source, panel, y, sums
#output panel, y, v, sums
#needs times_T

struct Chunk { matrix: u32, index: u32, column: u32, first: u32, stop: u32 }

fn run_phase(phase: u32, member: u32) {
  let team = member / params.width;
  let matrix = team / params.chunks;
  let index = team - matrix * params.chunks;
  let first = index * params.chunk_rows;
  let stop = min(first + params.chunk_rows, params.rows);
  let chunk = Chunk(matrix, index, member - team * params.width, first, stop);
  if phase == 0u {
    copy_in(chunk);
  } else if phase % 2u == 1u {
    multiply_by_pivot(chunk, phase / 2u);
  } else {
    reflect_chunk(chunk, phase / 2u - 1u);
  }
}

fn place_of(chunk: Chunk, row: u32, column: u32) -> u32 {
  return (chunk.matrix * params.rows + row) * params.width + column;
}

// Once a column has been the pivot, its members go on with that of Y.
fn own_entry(at: u32, is_in_y: bool) -> T {
  if is_in_y { return load_y(at); }
  return load_panel(at);
}

// Each chunk has a row of sums, which ends in whether the pivot has a tail there. A last row has
// the entries of the pivot's row. Steps alternate between two tables, since a workgroup may begin
// the next while another still reads this one's.
fn sums_row(chunk: Chunk, pivot: u32, index: u32) -> u32 {
  let table = 2u * chunk.matrix + pivot % 2u;
  return (table * (params.chunks + 1u) + index) * (params.width + 1u);
}

fn copy_in(chunk: Chunk) {
  let source = params.source_start + chunk.matrix * params.source_size + chunk.column;
  for (var row = chunk.first; row < chunk.stop; row++) {
    let at = place_of(chunk, row, chunk.column);
    store_panel(at, load_source(source + row * params.source_stride));
    if row < chunk.column {
      store_y(at, T());
      store_v(at, T());
    }
  }
}

fn multiply_by_pivot(chunk: Chunk, pivot: u32) {
  let is_in_y = chunk.column < pivot;
  var sum = T();
  var has_tail = false;
  for (var row = max(chunk.first, pivot); row < chunk.stop; row++) {
    let entry = load_panel(place_of(chunk, row, pivot));
    sum = mul_add_T(adjoint_T(entry), own_entry(place_of(chunk, row, chunk.column), is_in_y), sum);
    has_tail |= (row > pivot) & !is_zero_T(entry);
  }
  let sums = sums_row(chunk, pivot, chunk.index);
  store_sums(sums + chunk.column, sum);
  if chunk.column == pivot { store_sums(sums + params.width, select(T(), one_T(), has_tail)); }
  if chunk.first <= pivot && pivot < chunk.stop {
    let heads = sums_row(chunk, pivot, params.chunks);
    store_sums(heads + chunk.column, own_entry(place_of(chunk, pivot, chunk.column), is_in_y));
  }
}

fn reflect_chunk(chunk: Chunk, pivot: u32) {
  var sum = T();
  var squares = R();
  var has_tail = false;
  for (var index = 0u; index < params.chunks; index++) {
    let sums = sums_row(chunk, pivot, index);
    sum = add_T(sum, load_sums(sums + chunk.column));
    squares = add_R(squares, real_part_T(load_sums(sums + pivot)));
    if !has_tail { has_tail = !is_zero_T(load_sums(sums + params.width)); }
  }
  let heads = sums_row(chunk, pivot, params.chunks);
  let reflector = reflector_of(load_sums(heads + pivot), squares, has_tail);
  let along = mul_add_T(neg_T(reflector.image), load_sums(heads + chunk.column), sum);
  let is_pivot = chunk.column == pivot;
  let weight = times_T(reflector.factor, select(along, neg_T(one_T()), is_pivot));

  for (var row = max(chunk.first, pivot); row < chunk.stop; row++) {
    let at = place_of(chunk, row, chunk.column);
    var entry = reflector.head;
    if row > pivot { entry = load_panel(place_of(chunk, row, pivot)); }
    var own = T();
    if is_pivot { store_v(at, entry); } else { own = own_entry(at, chunk.column < pivot); }
    own = mul_add_T(entry, weight, own);
    if chunk.column <= pivot { store_y(at, own); } else { store_panel(at, own); }
  }
  if is_pivot && chunk.index == 0u { store_panel(place_of(chunk, pivot, pivot), reflector.image); }
}
