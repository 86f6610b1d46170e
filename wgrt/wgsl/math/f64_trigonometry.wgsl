// What math/trigonometry and math/inverse_trigonometry need to know of F64.
//
// Counting each loop's exit, a call takes at most 23 loop turns.

#import math/f64_functions
#import math/trigonometry R=F64 L=unroll_if_quick
#import math/inverse_trigonometry R=F64 L=unroll_if_quick

const PI_F64 = Words(0x54442d18u, 0x400921fbu);
const PI_TAIL_F64 = Words(0x33145c07u, 0x3ca1a626u);
const SINE_TERMS_F64 = 8u;
const SINE_SERIES_F64 = array(
    Words(0xe14267cdu, 0xbd6ab179u),  // -7.586682497157786e-13
    Words(0xeaffbfdbu, 0x3de61217u),  // 1.6058531370931902e-10
    Words(0x41251e39u, 0xbe5ae645u),  // -2.505210623088241e-08
    Words(0xa5460533u, 0x3ec71de3u),  // 2.755731921933466e-06
    Words(0x1a019936u, 0xbf2a01a0u),  // -0.0001984126984126506
    Words(0x11111110u, 0x3f811111u),  // 0.008333333333333331
    Words(0x55555555u, 0xbfc55555u),  // -0.16666666666666666
    Words(0x00000000u, 0x00000000u),  // 0
);
const COSINE_SERIES_F64 = array(
    Words(0xaf71b40fu, 0xbda8ff99u),  // -1.1367973821512816e-11
    Words(0xec4753a0u, 0x3e21eea7u),  // 2.0875886316733245e-09
    Words(0x8e4284e5u, 0xbe927e4fu),  // -2.755731556368349e-07
    Words(0x19de0a4bu, 0x3efa01a0u),  // 2.4801587293685802e-05
    Words(0x16c15d74u, 0xbf56c16cu),  // -0.0013888888888880764
    Words(0x55555551u, 0x3fa55555u),  // 0.04166666666666664
    Words(0x00000000u, 0xbfe00000u),  // -0.5
    Words(0x00000000u, 0x00000000u),  // 0
);
const TAN_TERMS_F64 = 16u;
const TAN_SERIES_F64 = array(
    Words(0x5e4c0039u, 0x3ee1ca76u),  // 8.48334725267473e-06
    Words(0xc60aa3fcu, 0xbef3347cu),  // -1.83153428020867e-05
    Words(0x75204828u, 0x3f03251eu),  // 3.651618193613342e-05
    Words(0x79a38132u, 0xbee718e3u),  // -1.1013613221811344e-05
    Words(0xe20bc85bu, 0x3f0d24dfu),  // 5.558784710570148e-05
    Words(0x0408401du, 0x3f1796ceu),  // 8.998520298342289e-05
    Words(0x9939f5edu, 0x3f2f9e36u),  // 0.000241226353512688
    Words(0xf935bf85u, 0x3f4351b7u),  // 0.0005895756061544555
    Words(0xa99fca91u, 0x3f57da7fu),  // 0.0014559027390503058
    Words(0x44502de5u, 0x3f6d6d39u),  // 0.0035921209805615966
    Words(0x662c71bfu, 0x3f8226e3u),  // 0.008863236003485818
    Words(0x87d825e1u, 0x3f9664f4u),  // 0.02186948851707438
    Words(0x1ba29c21u, 0x3faba1bau),  // 0.05396825396865546
    Words(0x11111099u, 0x3fc11111u),  // 0.13333333333333
    Words(0x55555555u, 0x3fd55555u),  // 0.3333333333333333
    Words(0x00000000u, 0x00000000u),  // 0
);
const ASIN_TERMS_F64 = 14u;
const ASIN_SERIES_F64 = array(
    Words(0xbc8155f8u, 0x3f9d72b2u),  // 0.028757851367421566
    Words(0x8a0a04ccu, 0xbf8e6aaau),  // -0.014851887071247204
    Words(0x408314eeu, 0x3f91d189u),  // 0.01740087944269402
    Words(0x4dfcf8b2u, 0x3f765a9cu),  // 0.005457506718640358
    Words(0xb04b37beu, 0x3f852420u),  // 0.01032281435018578
    Words(0x1caa6547u, 0x3f878265u),  // 0.011479177415184906
    Words(0x7674736au, 0x3f8c9cf0u),  // 0.013971212973552933
    Words(0x5cf95421u, 0x3f91c4d3u),  // 0.017352392720869973
    Words(0x1c8209a2u, 0x3f96e8bbu),  // 0.02237217294214989
    Words(0xc1db0623u, 0x3f9f1c71u),  // 0.030381944138531247
    Words(0xb6e31f13u, 0x3fa6db6du),  // 0.04464285714635543
    Words(0x33332ecau, 0x3fb33333u),  // 0.07499999999998433
    Words(0x55555556u, 0x3fc55555u),  // 0.16666666666666669
    Words(0x00000000u, 0x00000000u),  // 0
);
const ATAN_TERMS_F64 = 22u;
const ATAN_SERIES_F64 = array(
    Words(0x295ab9f4u, 0xbee8d087u),  // -1.1832505417555692e-05
    Words(0xb240a1fbu, 0x3f21f0adu),  // 0.0001368724853148122
    Words(0xae537bb0u, 0xbf48a2f3u),  // -0.000751847252697382
    Words(0x88719a9fu, 0x3f657cc8u),  // 0.0026229778919060888
    Words(0x8e977bf7u, 0xbf7aef1au),  // -0.006575683344151698
    Words(0x8baf72d3u, 0x3f8a1fe8u),  // 0.012756172907694296
    Words(0xa27ac39fu, 0xbf94b974u),  // -0.020238706986393514
    Words(0x4a572734u, 0x3f9c3ac5u),  // 0.027567942297344675
    Words(0x825d82f6u, 0xbfa147b2u),  // -0.033750132001619734
    Words(0x6d5ea7ffu, 0x3fa3d3f2u),  // 0.03872640214042632
    Words(0x1489b946u, 0xbfa60ebdu),  // -0.04308119655330471
    Words(0xb99af61du, 0x3fa854a7u),  // 0.04752086773576656
    Words(0xd568a3d2u, 0xbfaaf00bu),  // -0.05261265735709454
    Words(0xd7679adcu, 0x3fae1dc0u),  // 0.05882074956371294
    Words(0xfea8ed5eu, 0xbfb1110bu),  // -0.06666636435777692
    Words(0xaf4aba4au, 0x3fb3b13au),  // 0.07692305354678655
    Words(0x6f26d0a3u, 0xbfb745d1u),  // -0.09090908969557403
    Words(0x1c472843u, 0x3fbc71c7u),  // 0.11111111107234799
    Words(0x9248c7dau, 0xbfc24924u),  // -0.14285714285648404
    Words(0x999998f9u, 0x3fc99999u),  // 0.19999999999999554
    Words(0x55555555u, 0xbfd55555u),  // -0.3333333333333333
    Words(0x00000000u, 0x00000000u),  // 0
);

fn reduce_angle_F64(x: F64) -> Angle_F64 {
    if exponent_F64(x) >= QUICK_ANGLE_EXPONENT_F64 { return reduce_large_angle_F64(x); }
    let count = quarter_turns_F64(x);
    return Angle_F64(bitcast<u32>(count), less_quarter_turns_F64(x, count));
}

fn quarters_F64(x: F64) -> Quarters {
    let whole = (words_of_F64(x) & Words(~0u, F64_HIDDEN_BIT - 1u)) | Words(0u, F64_HIDDEN_BIT);
    return quarters_of(whole, exponent_F64(x) - 52, 6u + opaque_zero());
}

fn rest_F64(quarters: Quarters) -> F64 {
    let parts = parts_U64(U64_from_words(quarters.rest));
    return rounded_in_range_F64(0u, Parts_F64(parts.significand, parts.exponent + quarters.power));
}
