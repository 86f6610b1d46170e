fn four_b(at: u32) -> array<T, 4> { return load4_b(at / 4u); }
