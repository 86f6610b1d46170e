// Balances matrices, and takes them to Hessenberg form by Householder reflectors.
//
// Each column takes three phases. One member makes its reflector, then each reflects a column of H,
// and then each a row of H and one of Z. A matrix that is not finite becomes zeros.

#import factor/phases
#import factor/balanced
#import factor/similar
#import factor/reflector
#type T, R
#input source, work, reflectors
#output work, reflectors
#needs binade_T, times_power_T

fn run_phase(phase: u32, member: u32) {
  let matrix = member / params.size;
  let index = member - matrix * params.size;
  // The first row that the reflector changes.
  let first = (phase + 2u) / 3u;
  if phase == 0u {
    copy_column(matrix, index);
  } else if phase % 3u == 1u {
    if index == 0u { make_reflector(matrix, first); }
  } else {
    let is_row = phase % 3u == 0u;
    let lines = select(u32(index >= first), select(1u, 2u, HAS_VECTORS), is_row);
    for (var line = 0u; line < lines; line++) {
      let in_h = select(place_in_h(matrix, 0u, index), place_in_h(matrix, index, 0u), is_row);
      let start = select(in_h, place_in_z(matrix, index, 0u), line == 1u);
      reflect_line(matrix, first, start, select(params.stride, 1u, is_row && line == 0u), is_row);
    }
  }
}

fn copy_column(matrix: u32, column: u32) {
  let scale = scale_of(matrix);
  let position = position_of(matrix, column);
  let power = scale.power + power_of(matrix, column);
  for (var row = 0u; row < params.size; row++) {
    var entry = T();
    if scale.is_finite { entry = load_source((matrix * params.size + row) * params.size + column); }
    let target_row = position_of(matrix, row);
    entry = times_power_T(entry, power - power_of(matrix, row));
    store_work(place_in_h(matrix, target_row, position), entry);
    if HAS_VECTORS {
      store_work(place_in_z(matrix, column, row), select(T(), one_T(), row == position));
    }
  }
}

// Its vector goes in a row of `reflectors`, with its factor in the first place, which is free.
fn make_reflector(matrix: u32, first: u32) {
  let column = place_in_h(matrix, 0u, first - 1u);
  let vector = matrix * params.size;
  var tail_binade = 0u;
  for (var row = first + 1u; row < params.size; row++) {
    tail_binade = max(tail_binade, binade_T(load_work(column + row * params.stride)));
  }
  store_reflectors(vector, T());
  if tail_binade == 0u { return; }

  let head = load_work(column + first * params.stride);
  let power = highest_exponent_R() - i32(max(tail_binade, binade_T(head)));
  var squares = R();
  for (var row = first; row < params.size; row++) {
    let entry = times_power_T(load_work(column + row * params.stride), power);
    squares = add_R(squares, square_T(entry));
    store_reflectors(vector + row, entry);
    store_work(column + row * params.stride, T());
  }
  let reflector = reflector_of(load_reflectors(vector + first), squares, true);
  store_reflectors(vector, reflector.factor);
  store_reflectors(vector + first, reflector.head);
  store_work(column + first * params.stride, times_power_T(reflector.image, -power));
}

// A row is multiplied by the reflector's adjoint, from the right.
fn reflect_line(matrix: u32, first: u32, start: u32, step: u32, is_row: bool) {
  let vector = matrix * params.size;
  let factor = load_reflectors(vector);
  if is_zero_T(factor) { return; }
  var weight = T();
  @unroll_if_quick for (var stage = 0u; stage < 3u; stage++) {
    for (var n = first; n < select(params.size, first + 1u, stage == WEIGHING); n++) {
      let at = start + n * step;
      let u = load_reflectors(vector + n);
      let term = reflection_term(stage, u, factor, load_work(at), weight, is_row);
      if stage == UPDATING { store_work(at, term); } else { weight = term; }
    }
  }
}
