// What `factor/shifts` needs of f32. `factor/rough_F64` has the same functions.

// x * 2^power, which must be finite.
fn rough_f32(x: f32, power: i32) -> f32 { return shifted_f32(x, power); }

fn from_rough_f32(x: f32) -> f32 { return x; }
