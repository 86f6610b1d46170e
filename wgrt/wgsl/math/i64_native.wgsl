// I64 for devices with the shader-int64 feature. Results wrap around.

alias I64 = i64;

fn words_of_I64(x: I64) -> vec2<u32> {
    let bits = bitcast<u64>(x);
    return vec2(u32(bits), u32(bits >> 32u));
}
fn I64_from_words(words: vec2<u32>) -> I64 {
    return bitcast<i64>(u64(words.x) | (u64(words.y) << 32u));
}

fn one_I64() -> I64 { return I64(1); }
fn lowest_I64() -> I64 { return I64_from_words(vec2(0u, 0x80000000u)); }
fn highest_I64() -> I64 { return I64_from_words(vec2(0xffffffffu, 0x7fffffffu)); }

// Through u64, since signed overflow is undefined in Metal's C++.
fn add_I64(a: I64, b: I64) -> I64 { return bitcast<i64>(bitcast<u64>(a) + bitcast<u64>(b)); }
fn sub_I64(a: I64, b: I64) -> I64 { return bitcast<i64>(bitcast<u64>(a) - bitcast<u64>(b)); }
fn mul_I64(a: I64, b: I64) -> I64 { return bitcast<i64>(bitcast<u64>(a) * bitcast<u64>(b)); }
fn mul_add_I64(a: I64, b: I64, c: I64) -> I64 { return add_I64(mul_I64(a, b), c); }
fn neg_I64(x: I64) -> I64 { return sub_I64(I64(), x); }
fn abs_I64(x: I64) -> I64 { return select(x, neg_I64(x), x < I64()); }

fn is_nan_I64(x: I64) -> bool { return false; }
fn less_I64(a: I64, b: I64) -> bool { return a < b; }
fn equal_I64(a: I64, b: I64) -> bool { return a == b; }
fn max_I64(a: I64, b: I64) -> I64 { return max(a, b); }
fn min_I64(a: I64, b: I64) -> I64 { return min(a, b); }
fn relu_I64(x: I64) -> I64 { return max(x, I64()); }
