// Finds a permutation and powers of two that make the eigenvalues of matrices easier to find.
// It needs only the binades of their entries. A member has one index: a row, and that column.
//
// First, an index whose row or column is empty off the diagonal is an eigenvalue as it stands, and
// is moved out of the core, which may free others. Then the core's rows and columns are scaled to
// like sizes. All indexes move at once, each half as far as it would alone, so no entry outgrows
// the largest. The diagonal counts in those sizes, which keeps nearly triangular matrices unscaled.
// Last, the core's larger rows are put first. Unless a graded matrix descends, QR sweeps lose its
// small entries, and undoing the scaling then magnifies that loss in the vectors.

#import factor/phases
#param size, last_binade, scaling_rounds
#input binades, rounds
#output rounds, balance

// Powers are in fractions of a bit, so that small steps add up.
const FRACTIONS = 16;
const LEAST_IMBALANCE = 24;
// Rows that are nearer in size than this keep their order.
const GRADE = 4 * FRACTIONS;
const NOTHING = -0x40000000;

struct Standing {
  // The matrix's size in the core, less before it and more after it.
  rank: i32,
  power: i32,
  // In the core, the size of the largest entry of its row and column.
  weight: i32,
}

fn run_phase(phase: u32, member: u32) {
  let matrix = member / params.size;
  let index = member - matrix * params.size;
  var own = standing(matrix, index, phase);
  if phase == params.size + params.scaling_rounds {
    finish(matrix, index, phase, own);
  } else {
    if is_in_core(own) && phase < params.size {
      own.rank = rank_of(matrix, index, phase);
    } else if is_in_core(own) {
      own = rescaled(matrix, index, phase, own);
    }
    let at = standing_place(matrix, index, phase + 1u);
    store_rounds(at, own.rank);
    store_rounds(at + 1u, own.power);
    store_rounds(at + 2u, own.weight);
  }
}

fn standing_place(matrix: u32, index: u32, phase: u32) -> u32 {
  return 3u * ((2u * matrix + phase % 2u) * params.size + index);
}

// As it is when `phase` starts.
fn standing(matrix: u32, index: u32, phase: u32) -> Standing {
  if phase == 0u { return Standing(i32(params.size), 0, 0); }
  let at = standing_place(matrix, index, phase);
  return Standing(load_rounds(at), load_rounds(at + 1u), load_rounds(at + 2u));
}

fn is_in_core(own: Standing) -> bool { return own.rank == i32(params.size); }

fn binade_at(matrix: u32, row: u32, column: u32) -> i32 {
  return i32(load_binades((matrix * params.size + row) * params.size + column));
}

fn rank_of(matrix: u32, index: u32, phase: u32) -> i32 {
  var has_row = false;
  var has_column = false;
  // From the nearest neighbours out, since that is where a banded matrix has its entries.
  for (var turn = 2u; turn < 2u * params.size && !(has_row && has_column); turn++) {
    let other = select(index + turn / 2u, index - turn / 2u, turn % 2u == 1u);
    if other < params.size && is_in_core(standing(matrix, other, phase)) {
      has_row |= binade_at(matrix, index, other) != 0;
      has_column |= binade_at(matrix, other, index) != 0;
    }
  }
  if !has_column { return i32(phase); }
  return i32(select(2u * params.size - phase, params.size, has_row));
}

fn scaled(binade: i32, power: i32) -> i32 {
  return select(FRACTIONS * binade + power, NOTHING, binade == 0);
}

fn rescaled(matrix: u32, index: u32, phase: u32, own: Standing) -> Standing {
  var row = NOTHING;
  var column = NOTHING;
  for (var other = 0u; other < params.size; other++) {
    let theirs = standing(matrix, other, phase);
    if is_in_core(theirs) {
      row = max(row, scaled(binade_at(matrix, index, other), theirs.power - own.power));
      column = max(column, scaled(binade_at(matrix, other, index), own.power - theirs.power));
    }
  }
  let excess = row - column;
  let step = select(0, (excess + 2) >> 2u, abs(excess) > LEAST_IMBALANCE);
  return Standing(own.rank, own.power + step, max(row, column));
}

fn whole_power(own: Standing) -> i32 { return (own.power + FRACTIONS / 2) >> 4u; }

// The permutation goes by this, and then by index.
fn order_of(own: Standing, heaviest: i32) -> i32 {
  return own.rank * 0x10000 + i32(min(u32(heaviest - own.weight) / u32(GRADE), 0xffffu));
}

// Stores what `factor/balanced` reads.
fn finish(matrix: u32, index: u32, phase: u32, own: Standing) {
  var heaviest = 0;
  for (var other = 0u; other < params.size; other++) {
    heaviest = max(heaviest, standing(matrix, other, phase).weight);
  }
  let order = order_of(own, heaviest);
  var position = 0;
  var largest = 0;
  var is_finite = true;
  for (var other = 0u; other < params.size; other++) {
    let theirs = standing(matrix, other, phase);
    position += i32(order_of(theirs, heaviest) < order + i32(other < index));
    let binade = binade_at(matrix, other, index);
    is_finite &= binade != i32(params.last_binade);
    if binade != 0 { largest = max(largest, binade + whole_power(own) - whole_power(theirs)); }
  }
  let at = 3u * (matrix * params.size + index);
  store_balance(at, position);
  store_balance(at + 1u, whole_power(own));
  store_balance(at + 2u, select(-1, largest, is_finite));
}
