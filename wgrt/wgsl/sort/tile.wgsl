// A tile of items in shared memory, of which each invocation merges SEATS at a time. SEATS is odd,
// so that neighbouring invocations use different banks.

#import sort/items
#const THREADS, SEATS

const TILE = THREADS * SEATS;

var<workgroup> tile_bits: array<T, TILE>;
var<workgroup> tile_places: array<u32, TILE>;

fn tile_item(index: u32) -> Item {
  let at = min(index, TILE - 1u);
  if HAS_PLACES {
    return item_of(tile_bits[at], tile_places[at]);
  } else {
    return item_of(tile_bits[at], at);
  }
}

fn set_tile_item(at: u32, item: Item) {
  tile_bits[at] = bits_in(item);
  if HAS_PLACES { tile_places[at] = item.place; }
}

fn set_tile_items(start: u32, stop: u32, items: array<Item, SEATS>) {
  @unroll for (var seat = 0u; seat < SEATS; seat++) {
    if start + seat < stop { set_tile_item(start + seat, items[seat]); }
  }
}

// The items from `rank` of the merge of two sorted runs of the tile, each a (start, stop).
fn merge_in_tile(a: vec2u, b: vec2u, rank: u32) -> array<Item, SEATS> {
  // How many of the first `rank` come from a.
  var low = rank - min(rank, b.y - b.x);
  var high = min(rank, a.y - a.x);
  while low < high {
    let middle = (low + high) / 2u;
    let is_among = precedes(tile_item(a.x + middle), tile_item(b.x + rank - middle - 1u));
    low = select(low, middle + 1u, is_among);
    high = select(middle, high, is_among);
  }
  var at = vec2(a.x + low, b.x + rank - low);
  var from_a = real_or_last(tile_item(at.x), at.x < a.y);
  var from_b = real_or_last(tile_item(at.y), at.y < b.y);
  var items: array<Item, SEATS>;
  @unroll for (var seat = 0u; seat < SEATS; seat++) {
    let takes_b = precedes(from_b, from_a);
    items[seat] = select_item(from_a, from_b, takes_b);
    at += vec2(u32(!takes_b), u32(takes_b));
    let next = select(at.x, at.y, takes_b);
    let item = real_or_last(tile_item(next), next < select(a.y, b.y, takes_b));
    from_a = select_item(item, from_a, takes_b);
    from_b = select_item(from_b, item, takes_b);
  }
  return items;
}
