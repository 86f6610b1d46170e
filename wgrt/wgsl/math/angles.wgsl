// Takes whole quarter turns off an angle of any size, in integers, by Payne and Hanek's method.
//
// The angle is multiplied by just those bits of 1 / (2 pi) that do not give whole turns.

#import math/words

// The bits of 1 / (2 pi), highest word first. The point is after the second word.
const TURNS_PER_RADIAN = array(
    0x00000000u, 0x00000000u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u,
    0x4f10e410u, 0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u,
    0x3f877ac7u, 0x2c4a69cfu, 0xba208d7du, 0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu,
    0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu, 0xc7fe25ffu, 0xf7816603u, 0xfbcbc462u, 0xd6829b47u,
    0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu, 0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du,
    0xe294a4bau, 0x9afed7ecu, 0x47e35742u, 0x1580cc11u,
);
// pi / 4 * 2^64.
const EIGHTH_TURN = Words(0x2168c234u, 0xc90fdaa2u);

// The nearest quarter turn, and the radians that are left: rest * 2^power, with rest over 2^62.
struct Quarters { quadrant: u32, is_short: bool, rest: Words, power: i32 }

// The top 64 bits of a * b + carry, and then the lowest 32.
fn widening_step(a: Words, b: u32, carry: Words) -> vec3<u32> {
    let low = add_words(product_words(a.x, b), Words(carry.x, 0u));
    let high = add_words(product_words(a.y, b), add_words(Words(low.y, 0u), Words(carry.y, 0u)));
    return vec3(high, low.x);
}

// Of the angle whole * 2^power, for a power from -64 to 971. `count` words of the table are used.
// No f32 is nearer than 2^-30 to a quarter turn, and no F64 than 2^-62, so they need 3 and 6.
fn quarters_of(whole: Words, power: i32, count: u32) -> Quarters {
    let first_bit = u32(clamp(power, -64, 971) + 64);
    var turns = vec4<u32>();
    var carry = Words();
    var lower = TURNS_PER_RADIAN[first_bit / 32u + count];
    for (var word = count; word > 0u; word--) {
        let upper = TURNS_PER_RADIAN[first_bit / 32u + word - 1u];
        let window = shift_left_words(Words(lower, upper), first_bit & 31u).y;
        let sum = widening_step(whole, window, carry);
        turns = vec4(sum.z, turns.xyz);
        carry = sum.xy;
        lower = upper;
    }

    // The fraction of a quarter turn, highest word first, as a distance from the nearest one.
    let is_short = (turns.x & 0x20000000u) != 0u;
    let fraction = (turns << vec4(2u)) | (vec4(turns.yzw, 0u) >> vec4(30u));
    let distance = select(fraction, ~fraction, is_short);
    let top = select(distance.xyz, distance.yzw, distance.x == 0u);
    let zeros = countLeadingZeros(top.x | 1u);
    let bits = (top.yx << vec2(zeros)) | ((top.zy >> vec2(1u)) >> vec2(31u - zeros));

    let rest = widening_step(EIGHTH_TURN, bits.y, Words()).xy;
    let radians = add_words(rest, Words(product_words(EIGHTH_TURN.y, bits.x).y, 0u));
    let scale = -63 - i32(zeros) - select(0, 32, distance.x == 0u);
    return Quarters((turns.x >> 30u) + u32(is_short), is_short, radians, scale);
}
