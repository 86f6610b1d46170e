// Makes the next reflector of a reduction to a band, from the first column of what is left of each
// matrix. A team takes one matrix.
//
// The last reflection has not been applied yet. Its image, by which `spectra/update` will do that,
// is made here from the products, and applied to this one column on the way.

#import factor/reflector
#import spectra/sums
#type T, R
#const IS_SVD, HAS_TEAMS
#param count, size, stride, pitch, column, pivot, band_place
#param newest, last, last_image, newest_factor, last_factor, factor_pitch
#input matrices, vectors, products, factors
#output vectors, factors, bands
#needs team_size, team_total, adjoint_T, times_T, times_real_T, real_part_T, from_real_T, square_T

var<private> matrix: u32;
// The last image is `of_product * products + of_last * last`.
var<private> of_product: T;
var<private> of_last: R;

fn last(row: u32) -> T { return load_vectors(params.last + matrix * params.pitch + row); }

fn scaled_product(row: u32) -> T {
  return times_T(of_product, load_products(matrix * params.stride + row));
}

fn image(row: u32) -> T {
  var value = scaled_product(row);
  if !IS_SVD { value = add_T(value, times_real_T(last(row), of_last)); }
  return value;
}

fn run(team: u32, member: u32) {
  matrix = min(team, params.count - 1u);
  let end = select(0u, params.size, team < params.count);
  let last_factor = load_factors(params.last_factor + matrix * params.factor_pitch);
  of_product = neg_T(adjoint_T(last_factor));
  var corner_image = T();
  if !IS_SVD {
    // The reflection acts on both sides, and each takes half of what they have in common.
    var overlap = State();
    for (var row = params.column + member; row < end; row += team_size()) {
      overlap.sums[0] = mul_add_T(adjoint_T(last(row)), scaled_product(row), overlap.sums[0]);
    }
    let whole = real_part_T(times_T(last_factor, team_total(overlap).sums[0]));
    of_last = mul_R(whole, power_of_two_R(-1));
    corner_image = neg_T(adjoint_T(image(params.column)));
    // All have read that total before any begins the next.
    if HAS_TEAMS { workgroupBarrier(); }
  }

  let corner = neg_T(adjoint_T(last(params.column)));
  let newest = params.newest + matrix * params.pitch;
  let band = 2u * matrix * params.size + params.band_place;
  var head = T();
  var tail = R();
  // The pivot's row is the first member's, and a tridiagonal matrix has its diagonal before that.
  let lead = select(0u, 1u, !IS_SVD & (member == team_size() - 1u));
  for (var row = params.pivot + member - lead * team_size(); row < end; row += team_size()) {
    let own_image = image(row);
    store_vectors(params.last_image + matrix * params.stride + row, own_image);
    var value = load_matrices((matrix * params.stride + row) * params.stride + params.column);
    value = mul_add_T(own_image, corner, value);
    if !IS_SVD { value = mul_add_T(last(row), corner_image, value); }
    if row > params.pivot {
      store_vectors(newest + row, value);
      tail = add_R(tail, square_T(value));
    } else if row == params.pivot {
      head = value;
    } else {
      store_bands(band - 1u, real_part_T(value));
    }
  }
  var squares = State();
  squares.sums[0] = from_real_T(tail);
  tail = real_part_T(team_total(squares).sums[0]);

  if (member == 0u) & (params.pivot < end) {
    let reflector = reflector_of(head, add_R(tail, square_T(head)), !is_zero_R(tail));
    store_vectors(newest + params.pivot, reflector.head);
    store_factors(params.newest_factor + matrix * params.factor_pitch, reflector.factor);
    store_bands(band, real_part_T(reflector.image));
  }
}
