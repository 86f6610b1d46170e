// The constants of math/gelu_tanh in f32.

#import math/gelu_tanh T=f32

const GELU_LINEAR_f32 = array(1.5958251953125f, -5.60737068e-05f);
const GELU_CUBIC_f32 = array(0.0703125f, 0.00104231627f);
// Rounds to eighths.
const GELU_ROUNDER_f32 = 0x1.8p20f;
const GELU_FAR_f32 = 10.5f;
