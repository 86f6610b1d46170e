// Scales random bits down to an integer from 0 to `last`. Each gives the whole part of a fraction
// times `last + 1`.

// The fraction has 64 bits.
fn up_to_word(fraction: Words, last: u32) -> u32 {
  let low = add_words(product_words(fraction.x, last), Words(fraction.x, 0u));
  let high = add_words(product_words(fraction.y, last), Words(fraction.y, 0u));
  return add_words(high, Words(low.y, 0u)).y;
}

// The high 64 bits of the product.
fn high_product_words(a: Words, b: Words) -> Words {
  let first = add_words(product_words(a.y, b.x), Words(product_words(a.x, b.x).y, 0u));
  let second = add_words(product_words(a.x, b.y), Words(first.x, 0u));
  let carries = add_words(Words(first.y, 0u), Words(second.y, 0u));
  return add_words(product_words(a.y, b.y), carries);
}

// The fraction's 128 bits are `high` and then `low`.
fn up_to_words(high: Words, low: Words, last: Words) -> Words {
  let count = add_words(last, Words(1u, 0u));
  let middle = mul_words(high, count);
  let carry = less_words(add_words(middle, high_product_words(low, count)), middle);
  let whole = add_words(high_product_words(high, count), Words(u32(carry), 0u));
  // A count of 2**64 has wrapped around.
  return select(whole, high, is_zero_words(count));
}
