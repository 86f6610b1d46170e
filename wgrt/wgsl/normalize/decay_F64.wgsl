// exp(x), except that NaN gives 0.

fn decay_F64(x: F64) -> F64 { return select(exp_F64(x), F64(), is_nan_F64(x)); }
