// The shifts of a QR sweep over the rows `first` to `stop` of a Hessenberg matrix.
//
// They steer the iteration, and no error in them reaches its results. So once the diagonal entries
// have been taken from one another, which cancels their leading digits, f32 is enough.

#import factor/similar
#type T, R
#const IS_COMPLEX
#input work
#needs binade_T, part_T, rough_R, from_rough_R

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

fn entry_of_h(matrix: u32, row: u32, column: u32) -> T {
  return load_work(place_in_h(matrix, row, column));
}

fn to_rough(z: T, power: i32) -> vec2f {
  var parts = vec2(rough_R(part_T(z, 0u), power), 0.0);
  if IS_COMPLEX { parts.y = rough_R(part_T(z, 1u), power); }
  return parts;
}

fn from_rough(parts: vec2f) -> T {
  if IS_COMPLEX {
    return T_from_parts(from_rough_R(parts.x), from_rough_R(parts.y));
  } else {
    return from_rough_R(parts.x);
  }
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
  let origin = entry_of_h(matrix, last, last);
  var gaps = array<T, 3>();
  @unroll_if_quick for (var n = 0u; n < 3u; n++) {
    let row = select(first + n, last - 1u, n == 2u);
    gaps = array(gaps[1], gaps[2], sub_T(entry_of_h(matrix, row, row), origin));
  }
  let entries = array(
    gaps[0], gaps[1], gaps[2],
    entry_of_h(matrix, first, first + 1u),
    entry_of_h(matrix, first + 1u, first),
    entry_of_h(matrix, third, first + 1u),
    entry_of_h(matrix, last - 1u, last),
    entry_of_h(matrix, last, last - 1u),
  );
  var binade = 0u;
  @unroll for (var n = 0u; n < 8u; n++) { binade = max(binade, binade_T(entries[n])); }
  let power = highest_exponent_R() + ROUGH_EXPONENT - i32(binade);
  var rough = array<vec2f, 8>();
  @unroll for (var n = 0u; n < 8u; n++) { rough[n] = to_rough(entries[n], power); }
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
  let exact = array(from_rough(column[0]), from_rough(column[1]), from_rough(column[2]));
  return Opening(exact, is_pair && stop - first == 2u);
}
