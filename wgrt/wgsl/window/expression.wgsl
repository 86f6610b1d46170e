// What both shaders of `wgrt.pixelwise` share. `user_expression` calls `wgrt_neighbour`, which
// gives a pixel as the user sees it. `corner` is the (column, row) at which x starts in the whole
// image, and then that image's width and height.

#import window/tile
#param corner: vec4u
#needs user_expression, wgrt_neighbour

fn evaluate_at(column: i32, row: i32) -> vec4f {
  let place = params.corner + vec4(u32(column), u32(row), 0u, 0u);
  return user_expression(wgrt_neighbour(0, 0), vec4f(vec4i(place)));
}
