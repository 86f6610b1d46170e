// I64 for devices without 64-bit integers: two words, low word first. Results wrap around.

#import math/words

alias I64 = vec2<u32>;

fn words_of_I64(x: I64) -> vec2<u32> { return x; }
fn I64_from_words(words: vec2<u32>) -> I64 { return words; }

fn one_I64() -> I64 { return I64(1u, 0u); }
fn lowest_I64() -> I64 { return I64(0u, 0x80000000u); }
fn highest_I64() -> I64 { return I64(0xffffffffu, 0x7fffffffu); }

fn add_I64(a: I64, b: I64) -> I64 { return add_words(a, b); }
fn sub_I64(a: I64, b: I64) -> I64 { return sub_words(a, b); }
fn mul_I64(a: I64, b: I64) -> I64 { return mul_words(a, b); }
fn mul_add_I64(a: I64, b: I64, c: I64) -> I64 { return add_words(mul_words(a, b), c); }
fn neg_I64(x: I64) -> I64 { return sub_words(I64(), x); }
fn abs_I64(x: I64) -> I64 { return neg_words_if(x, x.y >= 0x80000000u); }

fn is_nan_I64(x: I64) -> bool { return false; }
// Flipping the sign bits turns signed order into unsigned order.
fn less_I64(a: I64, b: I64) -> bool { return less_words(a ^ lowest_I64(), b ^ lowest_I64()); }
fn equal_I64(a: I64, b: I64) -> bool { return all(a == b); }
fn max_I64(a: I64, b: I64) -> I64 { return select(a, b, less_I64(a, b)); }
fn min_I64(a: I64, b: I64) -> I64 { return select(b, a, less_I64(a, b)); }
fn relu_I64(x: I64) -> I64 { return select(x, I64(), x.y >= 0x80000000u); }
