// The constants of math/gelu_tanh in F64.

#import math/gelu_tanh T=F64

const GELU_LINEAR_F64 = array(Words(0x33d40000u, 0x3ff98845u), Words(0x87e59e28u, 0x3d8b2846u));
const GELU_CUBIC_F64 = array(Words(0x00000000u, 0x3fb24450u), Words(0x96a16c84u, 0xbe6ab64eu));
// Rounds to 128ths.
const GELU_ROUNDER_F64 = Words(0x00000000u, 0x42c80000u);  // 1.5 * 2^45
const GELU_FAR_F64 = Words(0x00000000u, 0x4035c000u);  // 21.75
