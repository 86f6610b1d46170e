// The planes y, u and v of the image x, or y and a u that has both if INTERLEAVED.
//
// Each invocation makes a row of chroma, and its luma, for one of the `strips` strips of eight
// pixels. The planes have room for whole strips and whole rows of chroma. Each row of x may have
// `columns_before` pixels that lie left of the first strip.
//
// With HALF_WIDTH a chroma sample weighs the pixels around an even column by 1, 2 and 1, and with
// HALF_HEIGHT it takes two rows. It is made of red and blue less green, so grey is exactly neutral.

#import image/colour
#import image/quads S=x
#const THREADS, HALF_WIDTH, HALF_HEIGHT, INTERLEAVED, HAS_COLOUR, HAS_FLOATS
#param width, height, columns_before, strips, chroma_height
#param black: f32, neutral: f32, most: f32, step: f32, to_y: vec4f, to_u: vec4f, to_v: vec4f
#output y, u, v

// Red less green, green, and blue less green.
fn differences(pixel: vec4f) -> vec3f {
  var colour = pixel;
  if HAS_FLOATS { colour = saturate(without_nans(pixel)); }
  if HAS_COLOUR {
    return vec3(colour.r - colour.g, colour.g, colour.b - colour.g);
  } else {
    return vec3(0.0, colour.r, 0.0);
  }
}

// The pixel left of a strip, and then its own. Those past an edge repeat it.
fn strip_row(row: u32, column: u32) -> array<vec3f, 9> {
  let start = row * params.width;
  var line = array<vec3f, 9>();
  @unroll for (var quad = 0u; quad < 2u; quad++) {
    let four = quad_of_x(start + min(column + 4u * quad, (params.width - 1u) & ~3u));
    @unroll for (var index = 0u; index < 4u; index++) {
      const at = 4u * quad + index;
      line[at + 1u] = differences(four[index]);
      // Only an odd width leaves a sample that needs one.
      if HALF_WIDTH && !ALIGNED && at % 2u == 1u {
        line[at + 1u] = select(line[at + 1u], line[at], column + at >= params.width);
      }
    }
  }
  if HALF_WIDTH {
    let before = quad_of_x(start + max(column, 4u) - 4u);
    line[0] = select(differences(before[3]), line[1], column == 0u);
  }
  return line;
}

// A sample of `bits`, which `step` may move to the top of its word. The store rounds the others.
fn stored(level: f32) -> f32 {
  if INTERLEAVED {
    return min(floor(level + 0.5), params.most) * params.step;
  } else {
    return min(level, params.most);
  }
}

fn write_luma(first_quad: u32, line: array<vec3f, 9>) {
  @unroll for (var quad = 0u; quad < 2u; quad++) {
    var samples = array<vec4f, 4>();
    @unroll for (var index = 0u; index < 4u; index++) {
      let pixel = line[4u * quad + index + 1u];
      let grey = fma(pixel.g, params.to_y.g, params.black);
      samples[index].x = stored(fma(pixel.r, params.to_y.r, fma(pixel.b, params.to_y.b, grey)));
    }
    store4_y(first_quad + quad, samples);
  }
}

fn write_chroma(quad: u32, sums: array<vec2f, 4>) {
  var us = array<vec4f, 4>();
  var vs = array<vec4f, 4>();
  @unroll for (var index = 0u; index < 4u; index++) {
    let sum = sums[index];
    vs[index].x = stored(fma(sum.x, params.to_v.r, fma(sum.y, params.to_v.b, params.neutral)));
    us[index].x = stored(fma(sum.x, params.to_u.r, fma(sum.y, params.to_u.b, params.neutral)));
    us[index].w = vs[index].x;
  }
  store4_u(quad, us);
  if !INTERLEAVED { store4_v(quad, vs); }
}

fn convert(image: u32, chroma_row: u32, strip: u32) {
  const span = 1u + u32(HALF_HEIGHT);
  let result_row = image * params.chroma_height + chroma_row;
  var sums = array<vec2f, 9>();
  @unroll for (var part = 0u; part < 2u; part++) {
    if part < span {
      let row = image * params.height + min(span * chroma_row + part, params.height - 1u);
      let line = strip_row(row, params.columns_before + 8u * strip);
      write_luma(2u * ((span * result_row + part) * params.strips + strip), line);
      @unroll for (var index = 0u; index < 9u; index++) { sums[index] += line[index].rb; }
    }
  }
  let at = result_row * params.strips + strip;
  if HALF_WIDTH {
    var halved = array<vec2f, 4>();
    @unroll for (var index = 0u; index < 4u; index++) {
      halved[index] = 2.0 * sums[2u * index + 1u] + (sums[2u * index] + sums[2u * index + 2u]);
    }
    write_chroma(at, halved);
  } else {
    write_chroma(2u * at, array(sums[1], sums[2], sums[3], sums[4]));
    write_chroma(2u * at + 1u, array(sums[5], sums[6], sums[7], sums[8]));
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let strip = (workgroup.x + params.origin.x) * THREADS + thread;
  if strip < params.strips {
    convert(workgroup.z + params.origin.z, workgroup.y + params.origin.y, strip);
  }
}
