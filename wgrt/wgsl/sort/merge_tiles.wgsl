// Merges pairs of sorted runs of `run` items. A workgroup makes one tile of the result: it finds
// which part of each run goes into that, and merges the two in shared memory.

#import sort/tile
#param run: Divisor

const PROBES = 3u;

// How many items of the first run come before the tile, and before its end.
var<workgroup> cuts: array<u32, 2>;

// The whole workgroup waits for this, so each turn has several loads under way.
fn taken_from_first(share: Share, run: u32, rank: u32) -> u32 {
  var low = rank - min(rank, share.size - run);
  var high = min(rank, run);
  while low < high {
    let base = low;
    let width = high - low;
    @unroll for (var probe = 1u; probe < PROBES + 1u; probe++) {
      let at = base + probe * width / (PROBES + 1u);
      let rival = item_at(share.start + run + rank - at - 1u);
      let is_among = precedes(item_at(share.start + at), rival);
      low = select(low, at + 1u, is_among);
      high = select(min(high, at), high, is_among);
    }
  }
  return low;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let share = share_of(workgroup.x + params.origin.x);
  let run = min(params.run.x, share.size);
  if thread < 2u {
    cuts[thread] = taken_from_first(share, run, share.rank + thread * share.count);
  }
  workgroupBarrier();

  let from_first = cuts[1] - cuts[0];
  let skips = vec2(cuts[0], run + share.rank - cuts[1]);
  @unroll for (var turn = 0u; turn < SEATS; turn++) {
    let at = turn * THREADS + thread;
    let offset = at + select(skips.x, skips.y, at >= from_first);
    // Loading in any case lets the loads overlap.
    set_tile_item(at, item_at(share.start + min(offset, share.size - 1u)));
  }
  workgroupBarrier();
  let own = min(thread * SEATS, share.count);
  let items = merge_in_tile(vec2(0u, from_first), vec2(from_first, share.count), own);
  workgroupBarrier();
  set_tile_items(own, share.count, items);
  workgroupBarrier();
  for (var at = thread; at < share.count; at += THREADS) {
    put_item(share.home + at, tile_item(at));
  }
}
