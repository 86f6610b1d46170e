// What math/trigonometry and math/inverse_trigonometry need to know of f32.

#import math/f32
#import math/trigonometry R=f32 L=unroll
#import math/inverse_trigonometry R=f32 L=unroll

const PI_f32 = 3.1415927f;
const PI_TAIL_f32 = -8.742278e-08f;
const SINE_TERMS_f32 = 5u;
const SINE_SERIES_f32 = array(2.724985e-06f, -0.00019840086f, 0.008333332f, -0.16666667f, 0.0f);
const COSINE_SERIES_f32 = array(2.4463707e-05f, -0.0013887589f, 0.04166665f, -0.5f, 0.0f);
const TAN_TERMS_f32 = 8u;
const TAN_SERIES_f32 = array(
    0.0038495269f, 0.0011745495f, 0.009968895f, 0.021619203f, 0.053994708f, 0.1333323f,
    0.33333334f, 0.0f,
);
const ASIN_TERMS_f32 = 6u;
const ASIN_SERIES_f32 = array(
    0.038085025f, 0.026554542f, 0.04500138f, 0.07498855f, 0.16666673f, 0.0f,
);
const ATAN_TERMS_f32 = 10u;
const ATAN_SERIES_f32 = array(
    -0.0023869972f, 0.013507771f, -0.03587154f, 0.06250169f, -0.0865688f, 0.110337645f,
    -0.14278568f, 0.1999974f, -0.3333333f, 0.0f,
);

// Up to 4096, pi / 2 is taken off in four pieces. The first three are so short that their products
// are exact, and so are the first two differences. What the third loses goes in with the fourth.
fn reduce_angle_f32(x: f32) -> Angle_f32 {
    if exponent_f32(x) >= 12 { return reduce_large_angle_f32(x); }
    let count = round(x * 0.63661975);
    let second = fenced_f32(fenced_f32(x - count * 0x1.922p0f) + count * 0x1.2cp-18f);
    let third = fenced_f32(second - count * 0x1.11p-26f);
    let lost = fenced_f32(fenced_f32(second - third) - count * 0x1.11p-26f);
    let rest = third + fenced_f32(lost - count * 2.563344e-12);
    return Angle_f32(bitcast<u32>(i32(count)), pick_f32(rest, x, exponent_f32(x) < -1));
}

fn quarters_f32(x: f32) -> Quarters {
    return quarters_of(Words(significand_f32(x), 0u), exponent_f32(x) - 23, 3u);
}

fn rest_f32(quarters: Quarters) -> f32 {
    return shifted_f32(f32_from_u32(quarters.rest.y), quarters.power + 32);
}
