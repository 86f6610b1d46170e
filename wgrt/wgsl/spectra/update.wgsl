// Applies the last two reflections to what is left of each matrix, and multiplies that by the
// newest reflector on the way, so that a step goes over it once. A team takes `ROWS` rows.
//
//     matrix -= older_image * older^H + last * last_image^H
//     products = matrix * newest
//
// Rows are whole quads, and so are the vectors. The params of their names say where those begin.

#type T
#const ROWS
#param count, pitch, stride, first_row, first_quad, bands
#param newest, last, last_image, older, older_image
#input matrices, vectors
#output matrices, products
#needs team_size, team_total, adjoint_T

struct State { sums: array<T, ROWS> }

fn merged_states(a: State, b: State) -> State {
  var total = a;
  @unroll for (var row = 0u; row < ROWS; row++) {
    total.sums[row] = add_T(a.sums[row], b.sums[row]);
  }
  return total;
}

fn shuffled_state(own: State, distance: u32) -> State {
  var other = own;
  @unroll for (var row = 0u; row < ROWS; row++) {
    other.sums[row] = subgroupShuffleXor(own.sums[row], distance);
  }
  return other;
}

fn run(team: u32, member: u32) {
  let matrix = min(team / params.bands, params.count - 1u);
  let is_wanted = team < params.count * params.bands;
  let top = params.first_row + team % params.bands * ROWS;
  let reflectors = matrix * params.pitch;
  let images = matrix * params.stride;
  var older_image = array<T, ROWS>();
  var last = array<T, ROWS>();
  @unroll for (var row = 0u; row < ROWS; row++) {
    older_image[row] = neg_T(load_vectors(params.older_image + images + top + row));
    last[row] = neg_T(load_vectors(params.last + reflectors + top + row));
  }

  var state = State();
  let quads = params.stride / 4u;
  let first_quad = select(quads, params.first_quad + member, is_wanted);
  for (var quad = first_quad; quad < quads; quad += team_size()) {
    var older = load4_vectors((params.older + reflectors) / 4u + quad);
    var last_image = load4_vectors((params.last_image + images) / 4u + quad);
    var newest = load4_vectors((params.newest + reflectors) / 4u + quad);
    @unroll for (var row = 0u; row < ROWS; row++) {
      let at = (images + top + row) * quads + quad;
      var values = load4_matrices(at);
      @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
        let value = mul_add_T(older_image[row], adjoint_T(older[lane]), values[lane]);
        values[lane] = mul_add_T(last[row], adjoint_T(last_image[lane]), value);
        state.sums[row] = mul_add_T(values[lane], newest[lane], state.sums[row]);
      }
      store4_matrices(at, values);
    }
  }
  state = team_total(state);
  if is_wanted & (member == 0u) {
    @unroll for (var row = 0u; row < ROWS; row++) {
      store_products(images + top + row, state.sums[row]);
    }
  }
}
