// Scales random bits down to an integer below a bound.

// The high 64 bits of the product.
fn high_product_words(a: Words, b: Words) -> Words {
  let first = add_words(product_words(a.y, b.x), Words(product_words(a.x, b.x).y, 0u));
  let second = add_words(product_words(a.x, b.y), Words(first.x, 0u));
  let carries = add_words(Words(first.y, 0u), Words(second.y, 0u));
  return add_words(product_words(a.y, b.y), carries);
}

// The whole part of `bound` times the fraction whose 128 bits are `high` and then `low`.
fn below_words(high: Words, low: Words, bound: Words) -> Words {
  let middle = mul_words(high, bound);
  let carry = less_words(add_words(middle, high_product_words(low, bound)), middle);
  return add_words(high_product_words(high, bound), Words(u32(carry), 0u));
}
