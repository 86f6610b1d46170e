// sin, cos and atan2 for f32: what math/trigonometry needs to know of the type.

#import math/f32
#import math/trigonometry R=f32 L=unroll

const PI_f32 = 3.1415927f;
const SINE_TERMS_f32 = 5u;
const SINE_SERIES_f32 = array(2.724985e-06f, -0.00019840086f, 0.008333332f, -0.16666667f, 0.0f);
const COSINE_SERIES_f32 = array(2.4463707e-05f, -0.0013887589f, 0.04166665f, -0.5f, 0.0f);
const ATAN_TERMS_f32 = 10u;
const ATAN_SERIES_f32 = array(
    -0.0023869972f, 0.013507771f, -0.03587154f, 0.06250169f, -0.0865688f, 0.110337645f,
    -0.14278568f, 0.1999974f, -0.3333333f, 0.0f,
);

fn constant_f32(x: f32) -> f32 { return x; }
fn step_f32(a: f32, b: f32, c: f32) -> f32 { return a * b + c; }

fn quarters_f32(x: f32) -> Quarters {
    let whole = (bits_of_f32(x) & 0x7fffffu) | F32_SMALLEST_NORMAL;
    return quarters_of(Words(whole, 0u), exponent_f32(x) - 23, 3u);
}

fn rest_f32(quarters: Quarters) -> f32 {
    return shifted_f32(f32_from_u32(quarters.rest.y), quarters.power + 32);
}
