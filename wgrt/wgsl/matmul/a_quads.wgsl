fn four_a(at: u32) -> array<T, 4> { return load4_a(at / 4u); }
