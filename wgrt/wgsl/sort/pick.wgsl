// A first pass that keeps a few items of each long group. An invocation reads one group, with the
// best SEATS so far in registers. Most items lose to the last of those, and cost one comparison.

#import sort/items
#const THREADS, SEATS

const STRETCH = 32u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let share = share_of((workgroup.x + params.origin.x) * THREADS + thread);
  if share.count == 0u {
    return;
  }
  var seats: array<Item, SEATS>;
  @unroll for (var seat = 0u; seat < SEATS; seat++) {
    seats[seat] = real_or_last(Item(), false);
  }
  let stop = share.start + share.size;
  for (var start = share.start; start < stop; start += STRETCH) {
    // Marking them first lets neighbouring invocations insert their contenders together.
    var contenders = 0u;
    for (var first = 0u; first < STRETCH; first += 8u) {
      @unroll for (var next = 0u; next < 8u; next++) {
        let at = start + first + next;
        let wins = precedes(first_item_at(min(at, stop - 1u), share), seats[SEATS - 1u]);
        contenders |= u32(wins & (at < stop)) << (first + next);
      }
    }
    while contenders != 0u {
      var item = first_item_at(start + firstTrailingBit(contenders), share);
      @unroll for (var seat = 0u; seat < SEATS; seat++) {
        let seated = seats[seat];
        let takes_seat = precedes(item, seated);
        seats[seat] = select_item(seated, item, takes_seat);
        item = select_item(item, seated, takes_seat);
      }
      contenders &= contenders - 1u;
    }
  }
  @unroll for (var seat = 0u; seat < SEATS; seat++) {
    if seat < share.count { put_item(share.home + seat, seats[seat]); }
  }
}
