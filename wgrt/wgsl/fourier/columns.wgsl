// What every pass of a transform does around its butterflies. It is a step of Stockham's method,
// which decimates in frequency and leaves the results in order.
//
// A column is the `radix` elements of one butterfly, `width` apart in x. Its results are turned,
// and go `span` apart in y. Of each line, and of all that lie beside it, there are `groups` runs of
// `span` columns, and the passes so far have had radices whose product is `done`.
//
// An inverse transform is a forward one between two swaps of the real and imaginary parts.

#type C
#param radix, width: Divisor, span: Divisor, groups, done, swaps_input, swaps_output
#input x, turns, scale
#output y
#needs Z, opened, closed, scaled, times, swap_parts_C

fn source_of(column: u32) -> u32 {
  return column + quotient(column, params.width) * params.width.x * (params.radix - 1u);
}

fn element(source: u32, place: u32) -> Z {
  let z = load_x(source + place * params.width.x);
  return opened(select(z, swap_parts_C(z), params.swaps_input != 0u));
}

// Where a column's first result goes, and how many more steps each of the others is turned by.
struct Destination { at: u32, steps: u32 }

fn destination_of(column: u32) -> Destination {
  let run = quotient(column, params.span);
  let in_line = run - quotient(column, params.width) * params.groups;
  return Destination(column + run * params.span.x * (params.radix - 1u), in_line * params.done);
}

fn turned(z: Z, to: Destination, place: u32) -> Z {
  return times(z, opened(load_turns(to.steps * place)));
}

fn put(z: Z, to: Destination, place: u32) { store_y(to.at + place * params.span.x, closed(z)); }

// A result of the last pass, which turns nothing.
fn finished(z: Z) -> Z {
  let stored = closed(scaled(z, load_scale(0u)));
  return opened(select(stored, swap_parts_C(stored), params.swaps_output != 0u));
}

// For a shader that serves any pass.
fn turned_or_finished(z: Z, to: Destination, place: u32) -> Z {
  if params.groups == 1u { return finished(z); }
  return turned(z, to, place);
}
