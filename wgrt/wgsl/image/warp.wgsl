// Gives each pixel of y the colour at its position in the source, around which all is zero.
//
// y holds images of `width` x `height` pixels, which start at `corner` in the result. A workgroup
// takes a patch 8 quads wide and 8 * RUN rows tall, so that what it reads is close together at any
// angle. A quad belongs to the row that it starts in, and may run on into the next ones.
//
// x is the tile of the source from `tile_corner`. If MERGES there are others: a pixel whose first
// tap is not among the tile's own `tile_size` keeps its `old` value.
//
// If MIXES, a filter has TAPS x TAPS taps. Otherwise, and where all positions are whole, the
// nearest pixel is copied. If LINEAR, samples from 0 to PEAK are mixed as linear light.

#import image/homography
#const RUN, MIXES, TAPS, CUBIC, PACKED, HAS_ALPHA, HAS_FLOATS, LINEAR, PEAK, MERGES
#param width, height, corner: vec4u, first: vec4u, stop: vec4u
#param source_size: vec4u, tile_corner: vec4u, tile_size: vec4u, pitch, image_stride, last
#input x, old
#output y

// Those of four neighbours, of which the first is `offset` before the position and `count` exist.
fn weights_of(offset: f32, count: i32) -> vec4f {
  let distance = abs(offset - vec4(0.0, 1.0, 2.0, 3.0));
  var weights = max(1.0 - distance, vec4(0.0));
  if CUBIC {
    // Catmull-Rom, in factors, so that it is exactly zero at 1 and 2.
    let beyond = min(distance, vec4(2.0)) - 2.0;
    let inner = fma(fma(distance, vec4(-1.5), vec4(1.0)), distance, vec4(1.0));
    weights = (1.0 - distance) * select(0.5 * beyond * beyond, inner, distance < vec4(1.0));
  }
  return select(vec4(0.0), weights, vec4(0, 1, 2, 3) < vec4(count));
}

// A tap that weighs nothing may be any pixel, and 0 * infinity would be NaN.
fn with_tap(sum: vec4f, weight: f32, value: vec4f) -> vec4f {
  return select(fma(vec4(weight), value, sum), sum, HAS_FLOATS && weight == 0.0);
}

fn row_sum(params: Params, at: u32, weights: vec4f) -> vec4f {
  var raw: array<Raw, 4>;
  if PACKED { raw = raw_run_x(at); }
  var sum = vec4f();
  @unroll for (var tap = 0u; tap < TAPS; tap++) {
    var pixel: vec4f;
    if PACKED { pixel = unpacked_x(raw[tap]); } else { pixel = load_x(min(at + tap, params.last)); }
    if LINEAR { pixel = linear_from_srgb(pixel, f32(PEAK)); }
    if HAS_ALPHA { pixel = weighted(pixel); }
    sum = with_tap(sum, weights[tap], pixel);
  }
  return sum;
}

// The filter's result, from the taps that start at the pixel `first`, whose index is `at`.
fn mixed(params: Params, position: Position, first: vec2i, at: u32) -> vec4f {
  let offset = vec2f(position.whole - first) + position.fraction;
  let counts = bitcast<vec2i>(params.source_size.xy) - first;
  let across = weights_of(offset.x, counts.x);
  let down = weights_of(offset.y, counts.y);
  var sum = vec4f();
  @unroll for (var tap = 0u; tap < TAPS; tap++) {
    sum = with_tap(sum, down[tap], row_sum(params, at + tap * params.pitch, across));
  }
  if HAS_ALPHA { sum = unweighted(sum); }
  if LINEAR { sum = srgb_from_linear(sum, f32(PEAK)); }
  return sum;
}

fn warped(params: Params, image: u32, pixel: vec2u, background: vec4f) -> vec4f {
  let position = position_of(params, params.corner.xy + pixel);
  var picks = true;
  if MIXES { picks = params.is_whole != 0u; }
  let nearest = position.whole + select(vec2(0), vec2(1), position.fraction >= vec2(0.5));
  let low = select(position.whole - i32(TAPS / 2u - 1u), nearest, picks);
  let high = select(position.whole + i32(TAPS / 2u), nearest, picks);
  let first = max(low, vec2(0));
  let in_tile = bitcast<vec2u>(first) - params.tile_corner.xy;
  var colour = background;
  if position.is_in_view & all(high >= vec2(0)) & all(in_tile < params.tile_size.xy) {
    let at = image * params.image_stride + in_tile.y * params.pitch + in_tile.x;
    if picks {
      colour = load_x(min(at, params.last));
    } else {
      if MIXES { colour = mixed(params, position, first, at); }
    }
  }
  // So that no step after it changes how it is rounded.
  return fenced_pixel(colour);
}

fn warp_quad(params: Params, quad: u32, first_image: u32, first_pixel: vec2u) {
  var pixels = array<vec4f, 4>();
  if MERGES { pixels = load4_old(quad); }
  var image = first_image;
  var pixel = first_pixel;
  // A loop compiles in a quarter of the time. The pixels move down, to keep indexes constant.
  for (var index = 0u; index < 4u; index++) {
    let colour = warped(params, image, pixel, pixels[0]);
    pixels = array(pixels[1], pixels[2], pixels[3], colour);
    pixel.x += 1u;
    pixel = select(pixel, vec2(0u, pixel.y + 1u), pixel.x == params.width);
    image += u32(pixel.y == params.height);
    pixel.y = select(pixel.y, 0u, pixel.y == params.height);
  }
  store4_y(quad, pixels);
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  // Lavapipe would load a uniform again at each use in a loop, which is a third slower.
  let params = params;
  let id = workgroup + params.origin;
  let top = params.first.y + id.y * 8u * RUN + thread / 8u;
  for (var row = top; row < min(top + 8u * RUN, params.stop.y); row += 8u) {
    let row_start = (id.z * params.height + row) * params.width;
    let quad = (row_start + params.first.x + 3u) / 4u + id.x * 8u + thread % 8u;
    let column = 4u * quad - row_start;
    if column < params.stop.x { warp_quad(params, quad, id.z, vec2(column, row)); }
  }
}
