// A first pass in which an invocation sorts one group, of at most SEATS items, in registers.

#import sort/network
#const THREADS

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let share = share_of((workgroup.x + params.origin.x) * THREADS + thread);
  if share.count == 0u {
    return;
  }
  var seats: array<Item, SEATS>;
  @unroll for (var seat = 0u; seat < SEATS; seat++) {
    let item = first_item_at(share.start + min(seat, share.size - 1u), share);
    seats[seat] = real_or_last(item, seat < share.size);
  }
  seats = in_order(seats);
  @unroll for (var seat = 0u; seat < SEATS; seat++) {
    if seat < share.count { put_item(share.home + seat, seats[seat]); }
  }
}
