// Writes at most `count` of four pixels to the image y. Unless RAGGED, they are an aligned quad.

#const RAGGED
#output y

alias Quad = array<vec4f, 4>;

fn put_pixels(first: u32, count: u32, pixels: Quad) {
  if RAGGED {
    store_run_y(first, count, pixels);
  } else {
    store4_y(first / 4u, pixels);
  }
}
