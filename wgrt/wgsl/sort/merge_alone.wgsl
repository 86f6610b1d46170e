// Merges groups of WAYS sorted runs of `run` items. An invocation makes a long share by itself,
// with the next item of each run in registers. So memory is passed over once for log2(WAYS) levels,
// which suits a software driver: it pays for each load, and little for arithmetic.

#import sort/items
#const THREADS, WAYS
#param run: Divisor

// The next item of a run, and its address.
struct Head { item: Item, at: u32 }

fn address_of(head: Head) -> u32 {
  if HAS_PLACES { return head.at; } else { return head.item.place; }
}

fn select_head(a: Head, b: Head, takes_b: bool) -> Head {
  return Head(select_item(a.item, b.item, takes_b), select(a.at, b.at, takes_b));
}

fn head_at(at: u32, is_real: bool) -> Head {
  return Head(real_or_last(item_at(select(0u, at, is_real)), is_real), at);
}

fn head_after(head: Head, share: Share) -> Head {
  let at = address_of(head) + 1u;
  let offset = at - share.start;
  let is_in_run = (quotient(offset, params.run) * params.run.x != offset) & (offset < share.size);
  // The load does not wait for that test.
  return Head(real_or_last(item_at(min(at, share.start + share.size - 1u)), is_in_run), at);
}

fn run_start(share: Share, way: u32) -> u32 {
  return share.start + min(way * params.run.x, share.size);
}

// Where each run stands once `share.rank` items have been merged. With `step` at most a WAYS-th of
// those that are left, the run whose next `step` items end first has them all among these.
fn seek(share: Share) -> array<u32, WAYS> {
  var cuts: array<u32, WAYS>;
  @unroll for (var way = 0u; way < WAYS; way++) {
    cuts[way] = run_start(share, way);
  }
  var left = share.rank;
  while left > 0u {
    let step = max(left / WAYS, 1u);
    var first = real_or_last(Item(), false);
    var winner = 0u;
    @unroll for (var way = 0u; way < WAYS; way++) {
      let at = cuts[way] + step - 1u;
      let item = head_at(at, at < run_start(share, way + 1u)).item;
      winner = select(winner, way, precedes(item, first));
      first = select_item(first, item, precedes(item, first));
    }
    @unroll for (var way = 0u; way < WAYS; way++) {
      cuts[way] += select(0u, step, way == winner);
    }
    left -= step;
  }
  return cuts;
}

// Drops the first of `heads`, and puts `head` among the others. They are in order.
fn replace_first(heads: array<Head, WAYS>, head: Head) -> array<Head, WAYS> {
  var result: array<Head, WAYS>;
  var waiting = head;
  @unroll for (var way = 1u; way < WAYS; way++) {
    let is_ahead = precedes(head.item, heads[way].item);
    result[way - 1u] = select_head(heads[way], waiting, is_ahead);
    waiting = select_head(head, heads[way], is_ahead);
  }
  result[WAYS - 1u] = waiting;
  return result;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let share = share_of((workgroup.x + params.origin.x) * THREADS + thread);
  if share.count == 0u {
    return;
  }
  var cuts = seek(share);
  // They start as zeros, which no item precedes, so each turn drops one of those.
  var heads = array<Head, WAYS>();
  var way = 0u;
  loop {
    heads = replace_first(heads, head_at(cuts[0], cuts[0] < run_start(share, way + 1u)));
    @unroll for (var next = 1u; next < WAYS; next++) {
      cuts[next - 1u] = cuts[next];
    }
    way++;
    continuing { break if way == WAYS; }
  }
  var home = share.home;
  loop {
    put_item(home, heads[0].item);
    heads = replace_first(heads, head_after(heads[0], share));
    home++;
    continuing { break if home == share.home + share.count; }
  }
}
