// Sorts SEATS items in registers, by Batcher's odd-even merges. LEVELS of those cover SEATS.

#import sort/items
#const SEATS, LEVELS

fn in_order(items: array<Item, SEATS>) -> array<Item, SEATS> {
  var seats = items;
  @unroll for (var level = 0u; level < LEVELS; level++) {
    @unroll for (var round = 0u; round < level + 1u; round++) {
      const gap = 1u << (level - round);
      @unroll for (var low = 0u; low < SEATS; low++) {
        const high = min(low + gap, SEATS - 1u);
        const is_in_one_merge = high - low == gap && (low ^ high) < (2u << level);
        if is_in_one_merge && ((low & gap) == 0u) == (round == 0u) {
          let first = seats[low];
          let is_swapped = precedes(seats[high], first);
          seats[low] = select_item(first, seats[high], is_swapped);
          seats[high] = select_item(seats[high], first, is_swapped);
        }
      }
    }
  }
  return seats;
}
