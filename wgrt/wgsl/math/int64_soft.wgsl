// I64 and U64 for devices without 64-bit integers.

#import math/integer_soft T=I64
#import math/integer_soft T=U64
#import math/integer_functions T=I64
#import math/integer_functions T=U64

fn unsigned_quotient_I64(a: I64, b: I64) -> I64 { return quotient_words(a, b); }
fn unsigned_quotient_U64(a: U64, b: U64) -> U64 { return quotient_words(a, b); }

fn lowest_I64() -> I64 { return I64(0u, 0x80000000u); }
fn lowest_U64() -> U64 { return U64(); }
