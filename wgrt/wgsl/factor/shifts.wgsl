// The shifts of a QR sweep over the rows `first` to `stop` of a Hessenberg matrix.
//
// They steer the iteration, and no error in them reaches its results. So once the diagonal entries
// have been taken from one another, which cancels their leading digits, f32 is enough.

#import factor/similar
#type T, R
#const IS_COMPLEX
#input work
#needs binade_T, times_power_T, rough_T, from_rough_T

// After so many sweeps with no deflation, one has other shifts, to break a cycle.
const PATIENCE = 10u;
// Products of two such numbers, and their sums, are still finite.
const ROUGH_EXPONENT = 56;

struct Opening {
  // A multiple of the first column of (H - shift) (H - other shift), or for two rows of H - shift.
  column: array<T, 3>,
  // Whether it is a real block of two rows with complex eigenvalues, which cannot be split.
  is_pair: bool,
}

fn rough_product(a: vec2f, b: vec2f) -> vec2f { return a.x * b + a.y * vec2(-b.y, b.x); }
fn rough_size(z: vec2f) -> f32 { return abs(z.x) + abs(z.y); }

// Either one.
fn rough_root(z: vec2f) -> vec2f {
  let size = rough_size(z);
  if size == 0.0 { return z; }
  let larger = sqrt(0.5 * (abs(z.x) + size * length(z / size)));
  let smaller = 0.5 * z.y / larger;
  return select(vec2(larger, smaller), vec2(smaller, larger), z.x < 0.0);
}

// The eigenvalue of a 2x2 block that is nearer to its last entry, less that entry.
fn nearer_eigenvalue(half_gap: vec2f, corners: vec2f, discriminant: vec2f) -> vec2f {
  let root = rough_root(discriminant);
  let farther = half_gap + select(root, -root, dot(half_gap, root) < 0.0);
  let size = rough_size(farther);
  if size == 0.0 { return farther; }
  let unit = farther / size;
  return rough_product(corners / size, vec2(-unit.x, unit.y)) / dot(unit, unit);
}

fn opening_of(matrix: u32, first: u32, stop: u32, stalls: u32) -> Opening {
  let last = stop - 1u;
  let third = min(first + 2u, last);
  // Three diagonal entries, from which the last is taken, and five others.
  var rows = array(first, first + 1u, last - 1u, first, first + 1u, third, last - 1u, last);
  var columns = array(first, first + 1u, last - 1u, first + 1u, first, first + 1u, last, last - 1u);
  let origin = load_work(place_in_h(matrix, last, last));
  var entries = array<T, 8>();
  var binade = 0u;
  @unroll_if_quick for (var n = 0u; n < 8u; n++) {
    var entry = load_work(place_in_h(matrix, rows[n], columns[n]));
    if rows[n] == columns[n] { entry = sub_T(entry, origin); }
    entries[n] = entry;
    binade = max(binade, binade_T(entry));
  }
  let power = highest_exponent_R() + ROUGH_EXPONENT - i32(binade);
  var rough = array<vec2f, 8>();
  @unroll_if_quick for (var n = 0u; n < 8u; n++) {
    rough[n] = rough_T(times_power_T(entries[n], power));
  }
  let top = rough[0];
  let second = rough[1];
  let below_top = rough[4];
  let half_gap = 0.5 * rough[2];
  let corners = rough_product(rough[6], rough[7]);
  let discriminant = rough_product(half_gap, half_gap) + corners;
  let is_pair = !IS_COMPLEX && discriminant.x < 0.0;

  // The shifts are `centre` plus and minus i times the root of `spread`. Of two real eigenvalues
  // the nearer is taken twice, since with both some simple matrices never converge.
  var centre = nearer_eigenvalue(half_gap, corners, discriminant);
  var spread = 0.0;
  if is_pair {
    centre = half_gap;
    spread = -discriminant.x;
  }
  if stalls % PATIENCE == PATIENCE - 1u {
    let is_from_top = stalls / PATIENCE % 2u == 1u;
    let reach = rough_size(select(rough[7], below_top, is_from_top));
    centre = select(vec2f(), top, is_from_top) + reach * vec2(0.75, select(0.0, 0.5, IS_COMPLEX));
    spread = 0.4375 * reach * reach;
  }

  var column = array(top - centre, below_top, vec2f());
  if stop - first > 2u {
    column = array(
      rough_product(top - centre, top - centre) + rough_product(rough[3], below_top)
        + vec2(spread, 0.0),
      rough_product(below_top, (top - centre) + (second - centre)),
      rough_product(below_top, rough[5]),
    );
  }
  let exact = array(from_rough_T(column[0]), from_rough_T(column[1]), from_rough_T(column[2]));
  return Opening(exact, is_pair && stop - first == 2u);
}
