// What a pass of a sort moves, and which of it each invocation or workgroup makes.
//
// x has rows of `length` items, in groups of `span`. A pass puts each group in order, passes over
// its first `skipped` items and keeps the next `kept`. Those are made in `parts` shares of `chunk`.
//
// With ARE_KEYS x holds keys, and otherwise bits that `key_of` makes keys of. Ties go by place,
// so no two items are equal and the sort is stable. Without HAS_PLACES an item's address stands in.

#type T
#const ARE_KEYS, HAS_PLACES, STORES_BITS, STORES_PLACES
#param length, span, skipped, kept_in_row, chunk, shares, first_place
#param kept: Divisor, groups: Divisor, parts: Divisor
#input x, places
#output y, y_places
#needs key_of, is_less

struct Item { key: T, bits: T, place: u32 }

fn item_of(bits: T, place: u32) -> Item {
  if ARE_KEYS {
    return Item(bits, bits, place);
  } else {
    return Item(key_of(bits), bits, place);
  }
}

fn item_at(at: u32) -> Item {
  if HAS_PLACES {
    return item_of(load_x(at), load_places(at));
  } else {
    return item_of(load_x(at), at);
  }
}

fn bits_in(item: Item) -> T {
  if ARE_KEYS { return item.key; } else { return item.bits; }
}

fn put_item(at: u32, item: Item) {
  if STORES_BITS { store_y(at, bits_in(item)); }
  if STORES_PLACES { store_y_places(at, item.place); }
}

fn precedes(a: Item, b: Item) -> bool {
  return (is_less(a.key, b.key) != 0u) | (all(a.key == b.key) & (a.place < b.place));
}

fn select_item(a: Item, b: Item, takes_b: bool) -> Item {
  return Item(
    select(a.key, b.key, takes_b),
    select(a.bits, b.bits, takes_b),
    select(a.place, b.place, takes_b),
  );
}

// What stands for an item where there is none. All others precede it.
fn real_or_last(item: Item, is_real: bool) -> Item {
  return Item(select(~T(), item.key, is_real), item.bits, select(~0u, item.place, is_real));
}

struct Share {
  // Where its row and its group start in x, and the items in that group.
  row_start: u32,
  start: u32,
  size: u32,
  // How many of the group's sorted items come before it, how many it has, and where they go in y.
  rank: u32,
  count: u32,
  home: u32,
}

fn share_of(index: u32) -> Share {
  let line = quotient(index, params.parts);
  let row = quotient(line, params.groups);
  let group = line - row * params.groups.x;
  let size = min(params.span, params.length - group * params.span);
  let kept = min(params.kept.x, size - params.skipped);
  let before = min((index - line * params.parts.x) * params.chunk, kept);
  return Share(
    row * params.length,
    row * params.length + group * params.span,
    size,
    params.skipped + before,
    select(0u, min(params.chunk, kept - before), index < params.shares),
    row * params.kept_in_row + group * params.kept.x + before,
  );
}

// For a first pass, whose x has no places yet. They count from `first_place` in each row.
fn place_of(at: u32, share: Share) -> u32 { return at - share.row_start + params.first_place; }
fn first_item_at(at: u32, share: Share) -> Item { return item_of(load_x(at), place_of(at, share)); }
