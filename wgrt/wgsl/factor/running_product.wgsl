// A determinant as `fraction` * 2^`power`, which neither overflows nor underflows. It is the
// product of the pivots, over that of the powers of two that scaled their columns.

#type T, R
#output fraction, power
#needs near_one, size_of

struct Product { fraction: T, power: i32, is_singular: bool, is_undefined: bool }

fn empty_product() -> Product { return Product(one_T(), 0, false, false); }

fn with_pivot(old: Product, pivot: T, scale: R) -> Product {
  let product = mul_T(old.fraction, near_one(pivot));
  return Product(
    near_one(product),
    old.power + size_of(pivot) + size_of(product) - exponent_R(scale),
    old.is_singular || is_zero_T(pivot),
    old.is_undefined || is_nan_R(scale),
  );
}

// The pivots after a zero are NaN, and are ignored. That of a column that is not finite is kept.
fn put_product(matrix: u32, product: Product) {
  let is_zero = product.is_singular & !product.is_undefined;
  store_fraction(matrix, select(product.fraction, T(), is_zero));
  store_power(matrix, product.power);
}
