// Attention of few queries for GPUs, in f32, where reading the keys and values is all of the cost.
// A workgroup takes one part of one query. It is TEAMS teams of TEAM invocations, and each team takes
// four keys of a stretch. Its members read neighbouring quads of them, add their products through
// shared memory, and keep QUADS quads each of the team's sums. The teams merge only at the end.
// Nothing is loaded of a hidden key.

#import attention/operands
#const TEAM, TEAMS, QUADS
#param queries

const THREADS = TEAM * TEAMS;
const STRETCH = 4u * TEAMS;

var<workgroup> exchange: array<array<vec4f, TEAM>, TEAMS>;
var<workgroup> team_states: array<State, TEAMS>;

fn as_vector(quad: Quad) -> vec4f { return vec4(quad[0], quad[1], quad[2], quad[3]); }

// A member's share of the products with the four keys from `first`.
fn own_products(starts: Starts, query: u32, first: u32, member: u32, biases: Quad) -> vec4f {
  var products = vec4(0.0);
  for (var along = 4u * member; along < params.depth; along += 4u * TEAM) {
    let asked = as_vector(fetch_q(starts, query, along));
    var keys = array<Quad, 4>();
    @unroll for (var n = 0u; n < 4u; n++) {
      if !is_hidden(biases[n]) { keys[n] = fetch_k(starts, first + n, along); }
    }
    @unroll for (var n = 0u; n < 4u; n++) { products[n] += dot(asked, as_vector(keys[n])); }
  }
  return products;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let starts = find_starts(group.x / params.queries);
  let query = group.x % params.queries;
  let part = group.z;
  let team = min(thread / TEAM, TEAMS - 1u);
  let member = thread % TEAM;
  let left = (group.y * QUADS * TEAM + member) * 4u;

  var state = empty_state();
  var sums: array<Quad, QUADS>;
  for (var start = part * STRETCH; start < keys_for(query); start += params.parts * STRETCH) {
    let first = start + 4u * team;
    let biases = fetch_biases(starts, query, first);
    let has_keys = !are_all_hidden(biases);
    if has_keys { exchange[team][member] = own_products(starts, query, first, member, biases); }
    workgroupBarrier();
    if has_keys {
      var products = vec4(0.0);
      @unroll for (var other = 0u; other < TEAM; other++) { products += exchange[team][other]; }
      var scores = Quad();
      @unroll for (var n = 0u; n < 4u; n++) { scores[n] = score_of(products[n], biases[n]); }
      let highest = max_T(max_T(scores[0], scores[1]), max_T(scores[2], scores[3]));
      let step = admit(state.peak, highest);
      state = State(step.peak, state.total * step.factor);
      var weights = Quad();
      @unroll for (var n = 0u; n < 4u; n++) {
        weights[n] = decay_T(sub_T(scores[n], state.peak));
        state.total += weights[n];
      }
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        // All four are asked for before any is waited for.
        var values = array<Quad, 4>();
        @unroll for (var n = 0u; n < 4u; n++) {
          if !is_hidden(biases[n]) { values[n] = fetch_v(starts, first + n, left + 4u * TEAM * quad); }
        }
        sums[quad] = scaled(step.factor, sums[quad]);
        @unroll for (var n = 0u; n < 4u; n++) {
          sums[quad] = add_scaled(weights[n], values[n], sums[quad]);
        }
      }
    }
    workgroupBarrier();
  }

  if member == 0u { team_states[team] = state; }
  workgroupBarrier();
  var merged = empty_state();
  for (var other = 0u; other < TEAMS; other++) {
    merged.peak = max_T(merged.peak, team_states[other].peak);
  }
  let factor = decay_T(sub_T(state.peak, merged.peak));
  workgroupBarrier();
  if member == 0u { team_states[team].total = state.total * factor; }
  // A loop that shifts the quads down compiles the store, and all that is fused to it, only once.
  for (var quad = 0u; quad < QUADS; quad++) {
    exchange[team][member] = as_vector(sums[0]) * factor;
    workgroupBarrier();
    if team == 0u {
      var sum = vec4(0.0);
      merged.total = 0.0;
      for (var other = 0u; other < TEAMS; other++) {
        sum += exchange[other][member];
        merged.total += team_states[other].total;
      }
      put(group.x, part, left + 4u * TEAM * quad, Quad(sum.x, sum.y, sum.z, sum.w), merged);
    }
    workgroupBarrier();
    @unroll for (var later = 1u; later < QUADS; later++) { sums[later - 1u] = sums[later]; }
  }
}
