// Finds an element in x, which is the `params.size` elements of an array from `params.first`.
//
// An element lies `slot` steps after the start of its column. A slot of `params.slots` or more
// stands for an index that is out of range.

#param first, size, slots, step

// It is `params.size` or more where x does not have the element.
fn place_of(start: u32, slot: u32) -> u32 {
  return select(params.size, start + slot * params.step - params.first, slot < params.slots);
}
