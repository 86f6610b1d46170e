// Householder QR of the first `width` columns of matrices. A member has a chunk of one column.
//
// It gives R, and Q as I - V adjoint(Y). V's columns are the reflectors' vectors. A column of Y
// starts as a multiple of V's, and later reflectors then act on it just as on the matrix's columns.
// So every member has the same work at every step: first the product of its chunk with that of
// the pivot column, and in the next phase the reflection.
//
// The panel turns into Y in place, as its rows of R are moved out. R's lower triangle is not set.

#import factor/phases
#import factor/reflector
#type T, R
#param rows, width, chunks, chunk_rows, source_start, source_stride, source_size
#input source, y, v, sums
#output y, v, r, sums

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
    store_y(place_of(chunk, row, chunk.column), load_source(source + row * params.source_stride));
  }
}

fn has_row(chunk: Chunk, row: u32) -> bool { return chunk.first <= row && row < chunk.stop; }

fn multiply_by_pivot(chunk: Chunk, pivot: u32) {
  var sum = T();
  var has_tail = false;
  for (var row = max(chunk.first, pivot); row < chunk.stop; row++) {
    let at = place_of(chunk, row, chunk.column);
    let entry = load_y(place_of(chunk, row, pivot));
    sum = mul_add_T(adjoint_T(entry), load_y(at), sum);
    has_tail |= (row > pivot) & !is_zero_T(entry);
    if chunk.column == pivot { store_v(at, entry); }
  }
  let sums = sums_row(chunk, pivot, chunk.index);
  store_sums(sums + chunk.column, sum);
  if chunk.column == pivot { store_sums(sums + params.width, select(T(), one_T(), has_tail)); }
  if has_row(chunk, pivot) {
    let heads = sums_row(chunk, pivot, params.chunks);
    store_sums(heads + chunk.column, load_y(place_of(chunk, pivot, chunk.column)));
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
  let is_pivot = chunk.column == pivot;
  // The sum is with the pivot column. Its image is taken off to give that with the reflector.
  let head = load_sums(heads + chunk.column);
  var weight = sum;
  @unroll_if_quick for (var stage = 0u; stage < 2u; stage++) {
    weight = select(weight, neg_T(one_T()), is_pivot);
    weight = reflection_term(stage, neg_T(reflector.image), reflector.factor, head, weight, false);
  }

  for (var row = max(chunk.first, pivot); row < chunk.stop; row++) {
    let at = place_of(chunk, row, chunk.column);
    let entry = select(load_v(place_of(chunk, row, pivot)), reflector.head, row == pivot);
    store_y(at, mul_add_T(entry, weight, select(load_y(at), T(), is_pivot)));
  }
  if has_row(chunk, pivot) && chunk.column >= pivot {
    let at = place_of(chunk, pivot, chunk.column);
    let in_r = (chunk.matrix * params.width + pivot) * params.width + chunk.column;
    store_r(in_r, select(load_y(at), reflector.image, is_pivot));
    store_v(at, select(T(), reflector.head, is_pivot));
    if !is_pivot { store_y(at, T()); }
  }
}
