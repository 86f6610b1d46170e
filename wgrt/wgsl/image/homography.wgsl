// Where a pixel of the result lies in the source: (X / W, Y / W), where (X, Y, W) is a 3x3 matrix
// times (column, row, 1).
//
// In f32 that is off by several thousandths of a pixel on a large image, so it only picks a pixel
// `near` the place. The rest of the way is (X - near * W) / W. That numerator is small, so it comes
// out right in integers that wrap around. For those, each entry is also given as a whole number and
// a rest. The planner scales the matrix so that W stays under 2^28, and X and Y under 2^49.

// If `is_whole`, W is 1 and there are no rests. Each array holds the three columns of the matrix.
#param is_whole, entries: array<vec4f>, wholes: array<vec4u>, rests: array<vec4f>
#needs Params

// Less than this is behind the horizon, or too close to it to tell.
const LEAST_DEPTH = 256.0;
// Beyond the side of any image.
const FAR = 0x1p21f;

// `fraction` is from 0 to 1, both included.
struct Position { whole: vec2i, fraction: vec2f, is_in_view: bool }

fn product(first: vec4f, second: vec4f, third: vec4f, point: vec2f) -> vec3f {
  return fma(first.xyz, point.xxx, fma(second.xyz, point.yyy, third.xyz));
}

// The nearest integers to numbers under 2^22. On lavapipe a conversion is many times slower.
fn nearest_integers(numbers: vec2f) -> vec2i {
  return bitcast<vec2i>(numbers + 0x1.8p23f) - 0x4b400000;
}

fn projected(params: Params, point: vec2f, whole_product: vec3i) -> Position {
  var wholes = whole_product;
  var rests = product(params.rests[0], params.rests[1], params.rests[2], point);
  // `near` times the rest of W must be small too.
  let carry = nearest_integers(rests.zz).x;
  wholes.z += carry;
  rests.z -= f32(carry);
  let depth = f32(wholes.z) + rests.z;
  let scale = 1.0 / max(depth, LEAST_DEPTH);

  let rough = product(params.entries[0], params.entries[1], params.entries[2], point).xy * scale;
  let near = nearest_integers(clamp(rough, vec2(-FAR), vec2(FAR)));
  let missing = vec2f(wholes.xy - near * wholes.z) + fma(vec2f(near), -rests.zz, rests.xy);
  let offset = missing * scale;
  let steps = floor(offset);
  // On a grid of 2^-20, so that whole and half pixels are exact however a driver divides.
  let fraction = vec2f(nearest_integers((offset - steps) * 0x1p20f)) * 0x1p-20f;
  let is_in_view = (depth >= LEAST_DEPTH) & all(abs(rough) < vec2(FAR));
  return Position(near + nearest_integers(steps), fraction, is_in_view);
}

fn position_of(params: Params, pixel: vec2u) -> Position {
  let wholes = bitcast<vec3i>(
    params.wholes[0].xyz * pixel.x + params.wholes[1].xyz * pixel.y + params.wholes[2].xyz
  );
  var position = Position(wholes.xy, vec2f(), true);
  if params.is_whole == 0u { position = projected(params, vec2f(bitcast<vec2i>(pixel)), wholes); }
  return position;
}
