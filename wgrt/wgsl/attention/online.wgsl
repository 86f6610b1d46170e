// The online softmax that the shaders of this folder share, and how they store its results.
//
// A key's weight is exp(score - peak), where the peak is near the highest score so far, or is NaN if
// any score is. Each query keeps the total of its weights, and the sum of the values times them.
// When the peak rises, both are scaled down.
//
// A query's keys may be shared among several parts. With IS_PARTIAL, y is [query][part], and holds
// the sums in whole quads and then the state in one more, for attention/merge.

#import run_store S=y
#type T
#const IS_PARTIAL
#param width, parts
#needs decay_T

alias Quad = array<T, 4>;

struct State { peak: T, total: T }

fn empty_state() -> State { return State(lowest_T(), T()); }

// A score of -inf, which is also how the mask hides a key.
fn is_hidden(score: T) -> bool { return is_infinite_T(score) & has_sign_T(score); }

// What one more score does: the new peak, the factor of all earlier weights, and its own weight.
// One of those two is 1, and the other `decay`.
struct Admission { rises: bool, peak: T, decay: T, factor: T, weight: T }

// A peak only gives way to a score that is clearly higher. Otherwise rising scores would rescale
// the sums at every key, and compound the errors of exp.
fn admit(peak: T, score: T) -> Admission {
  let gap = sub_T(score, peak);
  let rises = less_T(one_T(), gap) | is_nan_T(score);
  let decay = decay_T(pick_T(gap, neg_T(gap), rises));
  let factor = select(one_T(), decay, rises);
  return Admission(rises, pick_T(peak, score, rises), decay, factor, select(decay, one_T(), rises));
}

// sum * factor + value * weight, in one multiply-add, since software f64 is slow to compile.
fn blend(step: Admission, sum: T, value: T) -> T {
  return mul_add_T(step.decay, select(value, sum, step.rises), select(sum, value, step.rises));
}

fn blend_quads(step: Admission, sums: Quad, values: Quad) -> Quad {
  var result = sums;
  @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
    result[lane] = blend(step, result[lane], values[lane]);
  }
  return result;
}

fn scaled(factor: T, values: Quad) -> Quad {
  var result = values;
  @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
    result[lane] = mul_T(factor, result[lane]);
  }
  return result;
}

fn add_scaled(factor: T, values: Quad, sums: Quad) -> Quad {
  var result = sums;
  @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
    result[lane] = mul_add_T(factor, values[lane], result[lane]);
  }
  return result;
}

fn state_quads() -> u32 { return (params.width + 3u) / 4u + 1u; }

// Stores the quad from `column` of a query, which is counted through the whole batch.
fn put(query: u32, part: u32, column: u32, sums: Quad, state: State) {
  if column >= params.width { return; }
  if IS_PARTIAL {
    let start = (query * params.parts + part) * state_quads();
    if column == 0u { store4_y(start + state_quads() - 1u, Quad(state.peak, state.total, T(), T())); }
    if !is_hidden(state.peak) { store4_y(start + column / 4u, sums); }
  } else {
    var means = scaled(div_ordinary_T(one_T(), state.total), sums);
    let special = pick_T(nan_T(), T(), is_hidden(state.peak));
    @unroll for (var lane = 0u; lane < 4u; lane++) {
      means[lane] = pick_T(special, means[lane], is_finite_T(state.peak));
    }
    put_run_in_y(query * params.width + column, params.width - column, means);
  }
}
