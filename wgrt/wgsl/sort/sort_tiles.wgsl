// A first pass in which a workgroup sorts a tile: one group, or as many whole rows as fit. Each has
// a `team` of invocations, which sort SEATS items each in registers and then merge their runs.

#import sort/tile
#import sort/network
#param team: Divisor, teams

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first_group = (workgroup.x + params.origin.x) * params.teams;
  let groups = min(params.teams, params.shares - first_group);
  let first = share_of(first_group);
  let last = share_of(first_group + groups - 1u);
  @unroll for (var turn = 0u; turn < SEATS; turn++) {
    let at = turn * THREADS + thread;
    tile_bits[at] = load_x(min(first.start + at, last.start + last.size - 1u));
  }
  workgroupBarrier();

  let team = quotient(thread, params.team);
  let member = thread - team * params.team.x;
  let start = team * params.span;
  let stop = start + select(0u, first.size, team < groups);
  let own = start + member * SEATS;
  let place = place_of(first.start, first) + member * SEATS;
  var items: array<Item, SEATS>;
  @unroll for (var seat = 0u; seat < SEATS; seat++) {
    let item = item_of(tile_bits[min(own + seat, TILE - 1u)], place + seat);
    items[seat] = real_or_last(item, own + seat < stop);
  }
  workgroupBarrier();
  set_tile_items(own, stop, in_order(items));
  workgroupBarrier();

  for (var members = 1u; members < params.team.x; members *= 2u) {
    let rank = (member & (2u * members - 1u)) * SEATS;
    // What cannot be among the kept items is left as it lies.
    let run = min(members * SEATS, params.kept.x);
    let a = own - rank + vec2(0u, run);
    let b = a + members * SEATS;
    let merges = (own < stop) & (rank < params.kept.x);
    if merges { items = merge_in_tile(min(a, vec2(stop)), min(b, vec2(stop)), rank); }
    workgroupBarrier();
    if merges { set_tile_items(own, stop, items); }
    workgroupBarrier();
  }

  for (var at = thread; at < last.home + last.count - first.home; at += THREADS) {
    let dropped = quotient(at, params.kept) * (params.span - params.kept.x);
    put_item(first.home + at, tile_item(at + dropped));
  }
}
