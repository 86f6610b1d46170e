// Each node's vectors in terms of its children's, as columns in the order of the new values. An
// invocation makes one. An SVD's left vectors follow all of the right ones.
//
// A node has `2 * half` rows and `capacity` columns, and those past its size are zero.

#import spectra/merges
#type T
#const THREADS, IS_SVD
#param count, nodes, capacity, half
#output numbers, vectors

struct Column {
  place: u32,
  group: u32,
  is_left: bool,
  is_anchor: bool,
  root: Root,
  // Keeps the squares of an anchor's elements in range.
  factor: T,
}

fn column_at(place: u32, is_left: bool) -> Column {
  var column = Column(place, link(GROUP, place), is_left, false, Root(), T());
  // A left null vector is only the row that links this node to the next.
  if is_left & (column.group == 0u) & (place == 1u) { column.group = NO_GROUP; }
  column.is_anchor = (column.group != NO_GROUP) & is_zero_T(number(MASS_BEFORE, place));
  if column.is_anchor {
    column.root = root_of(column.group);
    column.factor = column.root.offset;
    if is_left {
      let mass = number(MASS, origin_of(column.group, column.factor));
      let at_origin = exponent_T(column.root.origin) + (exponent_T(mass) >> 1u);
      column.factor = shifted_T(column.factor, -max(exponent_T(column.factor), at_origin));
    }
  }
  return column;
}

// Before the column is normalized.
fn element(column: Column, place: u32) -> T {
  let group = link(GROUP, place);
  if column.group == NO_GROUP { return pick_T(T(), one_T(), place == column.place); }
  if group == NO_GROUP { return T(); }
  var share = T();
  if column.is_anchor {
    if column.is_left & (place == 0u) { return neg_T(column.factor); }
    let pole = number(POLE, group);
    share = fenced_T(div_ordinary_T(column.factor, gap_to_root(pole, column.root)));
    share = mul_ordinary_T(share, number(CORRECTION, group));
    if IS_SVD { share = mul_ordinary_T(share, pick_T(one_T(), pole, column.is_left)); }
  } else if group == column.group {
    // Orthogonal to the weights of its group, and to the columns before it there.
    if place == column.place { return number(MASS_BEFORE, place); }
    if place < column.place { share = neg_T(number(WEIGHT, column.place)); }
  }
  return mul_ordinary_T(share, number(WEIGHT, place));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.count { return; }
  let block = index / params.capacity;
  let own = index % params.capacity;
  let is_left = IS_SVD & (block >= params.nodes);
  enter_node(block - select(0u, params.nodes, is_left));

  let corner = block * 2u * params.half * params.capacity;
  var rank = own;
  var rows_done = 0u;
  if own < node.size {
    let column = column_at(own, is_left);
    let value = number(VALUE, own);
    rank = 0u;
    for (var place = 0u; place < node.size; place++) {
      let other = number(VALUE, place);
      rank += u32(select(less_T(other, value), !less_T(value, other), place < own));
    }
    // One loop finds the column's length and then stores it, so that `element` is compiled once.
    var squares = T();
    var scale = T();
    for (var turn = 0u; turn < 2u * node.size; turn++) {
      if turn == node.size { scale = fenced_T(div_ordinary_T(one_T(), sqrt_T(squares))); }
      let stores = turn >= node.size;
      let place = turn - select(0u, node.size, stores);
      let part = fenced_T(element(column, place));
      let product = mul_ordinary_T(part, pick_T(part, scale, stores));
      if stores {
        store_vectors(corner + link(SOURCE, place) * params.capacity + rank, product);
      } else {
        squares = add_T(squares, product);
      }
    }
    rows_done = node.size;
    if !is_left {
      let power = bitcast<i32>(link(POWER, 0u));
      store_numbers(address(SORTED, rank), shifted_T(value, power));
    }
  }
  for (var row = rows_done; row < 2u * params.half; row++) {
    store_vectors(corner + row * params.capacity + rank, T());
  }
}
