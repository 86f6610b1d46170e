// Merges the sorted values of each node's children, weighs them, and puts them in groups. An
// invocation takes one node.
//
// For an SVD, each child's first place is its null vector. The two form the first group, whose
// pole is zero, and what they leave over is the node's own null vector.

#import spectra/merges
#type T
#const THREADS, IS_SVD
#param count, half, band_size, fraction_bits, child_rows
#input bands, children
#output numbers, links

// Of the diagonal, or its neighbour. For an SVD a row's two link the children.
fn band_element(row: u32, is_neighbour: bool) -> T {
  return load_bands(2u * (node.matrix * params.band_size + row) + u32(is_neighbour));
}

// A tridiagonal leaf has been cut from both of its neighbours. A bidiagonal one is a null vector.
fn leaf_value(row: u32) -> T {
  if IS_SVD {
    return T();
  } else {
    let before = pick_T(T(), band_element(max(row, 1u) - 1u, true), row > 0u);
    return sub_T(band_element(row, false), add_T(abs_T(before), abs_T(band_element(row, true))));
  }
}

// The element of a child's vector that touches the other child.
fn edge_element(index: u32, source: u32) -> T {
  if params.half == 1u { return one_T(); }
  let is_right = source >= params.half;
  let child = 2u * index + u32(is_right);
  let row = child * params.child_rows + select(params.half - 1u, 0u, is_right);
  return load_children(row * params.half + source - select(0u, params.half, is_right));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.count { return; }
  enter_node(index);
  if node.size == 0u { return; }
  let left_size = min(node.size, params.half);
  let is_joined = node.size > left_size;
  let cut = node.start + left_size - 1u;
  var right_link = T();
  var left_link = T();
  if is_joined {
    right_link = band_element(cut, true);
    if IS_SVD { left_link = band_element(cut, false); } else { left_link = abs_T(right_link); }
  }

  // Scaling each node by itself keeps the small end of a graded matrix accurate.
  var power = max(max(exponent_T(left_link), exponent_T(right_link)), 40 - highest_exponent_T());
  for (var source = 0u; source < node.size; source++) {
    if params.half == 1u {
      store_numbers(address(SORTED, source), leaf_value(node.start + source));
    }
    power = max(power, exponent_T(number(SORTED, source)));
  }
  let tolerance = power_of_two_T(-i32(params.fraction_bits));
  left_link = shifted_T(left_link, -power);
  right_link = shifted_T(right_link, -power);
  // A tridiagonal matrix changes by products of two weights, so each has the link's root.
  var left_share = left_link;
  var right_share = right_link;
  if !IS_SVD {
    left_share = sqrt_T(left_link);
    right_share = copy_sign_T(left_share, right_link);
  }

  var left = 0u;
  var right = left_size;
  var groups = 0u;
  var pole = T();
  var mass = T();
  for (var place = 0u; place < node.size; place++) {
    let is_null = IS_SVD & is_joined & (place < 2u);
    let left_value = number(SORTED, min(left, left_size - 1u));
    let right_value = number(SORTED, min(right, node.size - 1u));
    let is_less = (right < node.size) & ((left == left_size) | less_T(right_value, left_value));
    let is_right = select(is_less, place == 1u, is_null);
    let source = select(left, right, is_right);
    left += u32(!is_right);
    right += u32(is_right);

    let value = shifted_T(pick_T(left_value, right_value, is_right), -power);
    let edge = edge_element(index, source);
    var weight = mul_ordinary_T(edge, pick_T(left_share, right_share, is_right));
    let effect = mul_ordinary_T(edge, pick_T(left_link, right_link, is_right));
    let is_negligible = less_magnitude_T(effect, tolerance);
    var own_pole = value;
    if IS_SVD {
      // No other pole comes near zero, and that one always has weight.
      own_pole = pick_T(max_T(value, power_of_two_T(1 - i32(params.fraction_bits))), T(), is_null);
      weight = pick_T(weight, tolerance, is_null & is_negligible & !is_right);
    }

    var group = NO_GROUP;
    if is_null | !is_negligible {
      if (groups == 0u) | less_T(tolerance, sub_T(own_pole, pole)) {
        groups++;
        pole = own_pole;
        mass = T();
      }
      group = groups - 1u;
      store_numbers(address(MASS_BEFORE, place), mass);
      mass = mul_add_T(weight, weight, mass);
      store_numbers(address(POLE, group), pole);
      store_numbers(address(MASS, group), mass);
    }
    store_numbers(address(VALUE, place), value);
    store_numbers(address(WEIGHT, place), weight);
    store_links(address(SOURCE, place), source);
    store_links(address(GROUP, place), group);
  }
  store_links(address(GROUPS, 0u), groups);
  store_links(address(POWER, 0u), bitcast<u32>(power));
}
