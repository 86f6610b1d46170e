// I64 and U64 for devices with the shader-int64 feature.

#import math/words
#import math/integer T=I64 U=u64 W=64
#import math/integer T=U64 U=u64 W=64
#import math/integer_functions T=I64
#import math/integer_functions T=U64

alias I64 = i64;
alias U64 = u64;

fn words_of_U64(x: U64) -> vec2<u32> { return vec2(u32(x), u32(x >> 32u)); }
fn words_of_I64(x: I64) -> vec2<u32> { return words_of_U64(bitcast<u64>(x)); }
fn U64_from_words(words: vec2<u32>) -> U64 { return u64(words.x) | (u64(words.y) << 32u); }
fn I64_from_words(words: vec2<u32>) -> I64 { return bitcast<i64>(U64_from_words(words)); }

fn lowest_I64() -> I64 { return I64_from_words(vec2(0u, 0x80000000u)); }
fn lowest_U64() -> U64 { return U64(); }

// In words, since no GPU divides 64 bits, and naga's MSL for a u64's `/` is an ambiguous call.
fn unsigned_quotient_I64(a: I64, b: I64) -> I64 {
    return I64_from_words(quotient_words(words_of_I64(a), words_of_I64(b)));
}
fn unsigned_quotient_U64(a: U64, b: U64) -> U64 {
    return U64_from_words(quotient_words(words_of_U64(a), words_of_U64(b)));
}
