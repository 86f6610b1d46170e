// Unsigned 64-bit arithmetic on pairs of u32 words, low word first.

alias Words = vec2<u32>;

fn is_zero_words(a: Words) -> bool { return (a.x | a.y) == 0u; }
fn less_words(a: Words, b: Words) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }

fn add_words(a: Words, b: Words) -> Words {
    let low = a.x + b.x;
    return Words(low, a.y + b.y + u32(low < a.x));
}
fn sub_words(a: Words, b: Words) -> Words { return Words(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }
fn neg_words_if(a: Words, negate: bool) -> Words {
    return select(a, sub_words(Words(), a), negate);
}

// The whole product of two words, from their 16-bit halves.
fn product_words(a: u32, b: u32) -> Words {
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return Words(a * b, (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u));
}

// The low 64 bits of the product.
fn mul_words(a: Words, b: Words) -> Words {
    return product_words(a.x, b.x) + Words(0u, a.x * b.y + a.y * b.x);
}

fn leading_zeros_words(a: Words) -> u32 {
    return countLeadingZeros(select(a.y, a.x, a.y == 0u)) + select(0u, 32u, a.y == 0u);
}

// These two take counts under 64. Bits cross between words in two steps, so that no shift is by 32.
fn shift_left_words(a: Words, count: u32) -> Words {
    let part = count & 31u;
    let high = (a.y << part) | ((a.x >> 1u) >> (31u - part));
    return select(Words(a.x << part, high), Words(0u, a.x << part), count >= 32u);
}
fn shift_right_words(a: Words, count: u32) -> Words {
    let part = count & 31u;
    let low = (a.x >> part) | ((a.y << 1u) << (31u - part));
    return select(Words(low, a.y >> part), Words(a.y >> part, 0u), count >= 32u);
}

// Shifts right by any count, and sets the lowest bit if a one fell off. That "sticky" bit is all
// that a later rounding needs to know of them.
fn shift_sticky_words(a: Words, count: u32) -> Words {
    let bounded = min(count, 63u);
    let mask = (1u << (bounded & 31u)) - 1u;
    let lost = select(a.x & mask, a.x | (a.y & mask), bounded >= 32u);
    return shift_right_words(a, bounded) | Words(u32(lost != 0u), 0u);
}

// Shifts right by 1 to 31 bits, rounding to nearest even. The top bit must be clear.
fn shift_rounding_words(a: Words, count: u32) -> Words {
    let nudge = (1u << (count - 1u)) - 1u + ((a.x >> count) & 1u);
    return shift_right_words(add_words(a, Words(nudge, 0u)), count);
}

// One step of Newton's method towards 2^63 / (top + 1), from below.
fn refine_reciprocal_word(top: u32, guess: u32) -> u32 {
    let reached = add_words(product_words(top, guess), Words(guess, 0u));
    let shortfall = shift_right_words(sub_words(Words(0u, 0x80000000u), reached), 31u).x;
    return guess + product_words(guess, shortfall).y;
}

// 2^63 / (top + 1), for a `top` whose highest bit is set. It errs low, by under 2^-29.
fn reciprocal_word(top: u32) -> u32 {
    let guess = (0xffffffffu / ((top >> 16u) + 1u)) << 15u;
    return refine_reciprocal_word(top, refine_reciprocal_word(top, guess));
}

// b is not zero. Each turn finds 28 more bits, from below, so three end at most one short.
fn quotient_words(a: Words, b: Words) -> Words {
    let zeros = leading_zeros_words(b);
    let reciprocal = reciprocal_word(shift_left_words(b, zeros).y);
    var whole = Words();
    var rest = a;
    @unroll_if_quick for (var turn = 0u; turn < 3u; turn++) {
        let carry = Words(product_words(rest.x, reciprocal).y, 0u);
        let high = add_words(product_words(rest.y, reciprocal), carry);
        let part = shift_right_words(high, 63u - zeros);
        whole = add_words(whole, part);
        rest = sub_words(rest, mul_words(part, b));
    }
    return add_words(whole, Words(u32(!less_words(rest, b)), 0u));
}
