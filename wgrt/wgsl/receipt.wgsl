// Counts the compute passes that have run to their end. One invocation.

@group(0) @binding(0) var<storage, read_write> passes: u32;

@compute @workgroup_size(1)
fn main() { passes += 1u; }
