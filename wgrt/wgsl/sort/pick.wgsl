// A first pass that keeps a few items of each long group. An invocation reads one group, with the
// best SEATS so far in registers. Most items lose to the last of those, and cost one comparison.

#import sort/items
#const THREADS, SEATS
#param first_place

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
  var at = share.start;
  loop {
    var item = item_of(load_x(at), at - share.row_start + params.first_place);
    if precedes(item, seats[SEATS - 1u]) {
      @unroll for (var seat = 0u; seat < SEATS; seat++) {
        let seated = seats[seat];
        let takes_seat = precedes(item, seated);
        seats[seat] = select_item(seated, item, takes_seat);
        item = select_item(item, seated, takes_seat);
      }
    }
    at++;
    continuing { break if at >= share.start + share.size; }
  }
  @unroll for (var seat = 0u; seat < SEATS; seat++) {
    if seat < share.count { put_item(share.home + seat, seats[seat]); }
  }
}
