// Makes the next reflector of a reduction to a band, from the first column of what is left of each
// matrix. A team takes one matrix.
//
// The last reflection has not been applied yet. Its image, by which `spectra/update` will do that,
// is made here from the products, and applied to this one column on the way.

#import factor/reflector
#type T, R
#const IS_SVD, HAS_TEAMS
#param count, size, stride, pitch, column, pivot, band_place
#param newest, last, last_image, newest_factor, last_factor, factor_pitch
#input matrices, vectors, products, factors
#output vectors, factors, bands
#needs team_size, team_total, adjoint_T, real_part_T, from_real_T

struct State { sum: R, tail_entries: u32 }
struct Term { left: T, right: T, addend: T }

fn merged_states(a: State, b: State) -> State {
  return State(add_R(a.sum, b.sum), a.tail_entries + b.tail_entries);
}

fn shuffled_state(own: State, distance: u32) -> State {
  let sum = subgroupShuffleXor(own.sum, distance);
  return State(sum, subgroupShuffleXor(own.tail_entries, distance));
}

fn run(team: u32, member: u32) {
  let matrix = min(team, params.count - 1u);
  let end = select(0u, params.size, team < params.count);
  let last = params.last + matrix * params.pitch;
  let newest = params.newest + matrix * params.pitch;
  let products = matrix * params.stride;
  let band = 2u * matrix * params.size + params.band_place;
  let factor = load_factors(params.last_factor + matrix * params.factor_pitch);

  var share = R();
  if !IS_SVD {
    // The reflection acts on both sides, and each takes half of what they have in common.
    var overlap = T();
    for (var row = params.column + member; row < end; row += team_size()) {
      let product = load_products(products + row);
      overlap = mul_add_T(adjoint_T(load_vectors(last + row)), product, overlap);
    }
    share = shifted_R(team_total(State(real_part_T(overlap), 0u)).sum, -1);
    // All have read that total before any begins the next.
    if HAS_TEAMS { workgroupBarrier(); }
  }

  let corner = load_vectors(last + params.column);
  var corner_image = T();
  var head = T();
  var state = State();
  // For a tridiagonal matrix, every member begins with the diagonal, whose image it needs.
  var row = select(params.column, params.pivot + member, IS_SVD);
  while row < end {
    let is_diagonal = row < params.pivot;
    let product = load_products(products + row);
    var value = load_matrices((products + row) * params.stride + params.column);
    var own = T();
    if !IS_SVD { own = load_vectors(last + row); }
    // image = (product + own * factor * share) * -conj(factor)
    // value -= image * conj(own at the corner) + own * conj(image at the corner)
    // sum = value * conj(value) + the squares before it
    // As a loop, since in software each multiply-add is long.
    var image = T();
    var sum = T();
    var next = Term(factor, from_real_T(share), T());
    @unroll_if_quick for (var term = 0u; term < 6u; term++) {
      sum = mul_add_T(next.left, next.right, next.addend);
      if term == 0u {
        next = Term(own, sum, product);
      } else if term == 1u {
        next = Term(sum, neg_T(adjoint_T(factor)), T());
      } else if term == 2u {
        image = sum;
        if is_diagonal { corner_image = image; }
        next = Term(image, neg_T(adjoint_T(corner)), value);
      } else if term == 3u {
        next = Term(own, neg_T(adjoint_T(corner_image)), sum);
      } else if term == 4u {
        value = sum;
        next = Term(value, adjoint_T(value), from_real_T(state.sum));
      }
    }
    if is_diagonal {
      if member == 0u { store_bands(band - 1u, real_part_T(value)); }
      row = params.pivot + member;
    } else {
      store_vectors(params.last_image + products + row, image);
      store_vectors(newest + row, value);
      if row == params.pivot { head = value; }
      state.tail_entries += u32((row > params.pivot) & !is_zero_T(value));
      state.sum = real_part_T(sum);
      row += team_size();
    }
  }
  state = team_total(state);

  if (member == 0u) & (params.pivot < end) {
    let reflector = reflector_of(head, state.sum, state.tail_entries > 0u);
    store_vectors(newest + params.pivot, reflector.head);
    store_factors(params.newest_factor + matrix * params.factor_pitch, reflector.factor);
    store_bands(band, real_part_T(reflector.image));
  }
}
