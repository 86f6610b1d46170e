// RGB from the planes y, u and v, or from y and a u that has both if INTERLEAVED.
//
// With HALF_WIDTH a chroma sample lies on each even column, and with HALF_HEIGHT midway between two
// rows. An invocation takes a strip of eight pixels in one band: a row, or with HALF_HEIGHT the rows
// that lie between two of chroma. The chroma planes may have `rows_above` rows above y's first. The
// rows of rgb are `pitch` pixels apart.

#import image/quads S=y
#import image/quads S=u
#import image/quads S=v
#const THREADS, HALF_WIDTH, HALF_HEIGHT, INTERLEAVED
#param width, height, chroma_width, chroma_height, rows_above, pitch
#param black: f32, neutral: f32, per_y: f32, per_u: vec4f, per_v: vec4f
#output rgb

// The samples that a strip needs of a row. At half width its last column also takes the next one's.
const SAMPLES = 8u - 3u * u32(HALF_WIDTH);
alias Chroma = array<vec2f, 8>;

// A strip may hang over the end of a row, and then reads that row's last quad again.
fn nearest_quad(column: u32, width: u32) -> u32 { return min(column, (width - 1u) & ~3u); }

fn chroma_quad(first: u32) -> array<vec2f, 4> {
  let us = quad_of_u(first);
  if INTERLEAVED {
    return array(us[0].xw, us[1].xw, us[2].xw, us[3].xw);
  } else {
    let vs = quad_of_v(first);
    return array(
      vec2(us[0].x, vs[0].x), vec2(us[1].x, vs[1].x), vec2(us[2].x, vs[2].x), vec2(us[3].x, vs[3].x)
    );
  }
}

// Counted from neutral. Samples past an edge repeat it.
fn chroma_row(image: u32, row: u32, column: u32) -> Chroma {
  let nearest_row = image * params.chroma_height + min(row, params.chroma_height - 1u);
  let start = nearest_row * params.chroma_width;
  let first = select(column, column / 2u, HALF_WIDTH);
  var samples = Chroma();
  @unroll for (var quad = 0u; quad < 2u; quad++) {
    let four = chroma_quad(start + nearest_quad(first + 4u * quad, params.chroma_width));
    @unroll for (var index = 0u; index < 4u; index++) {
      if 4u * quad + index < SAMPLES { samples[4u * quad + index] = four[index] - params.neutral; }
    }
  }
  if HALF_WIDTH {
    @unroll for (var index = 1u; index < 5u; index++) {
      if index == 4u || !ALIGNED {
        let is_outside = first + index >= params.chroma_width;
        samples[index] = select(samples[index], samples[index - 1u], is_outside);
      }
    }
  }
  return samples;
}

fn colour(luma: f32, chroma: vec2f) -> vec4f {
  let grey = (luma - params.black) * params.per_y;
  let green = fma(chroma.x, params.per_u.g, fma(chroma.y, params.per_v.g, grey));
  return vec4(fma(chroma.y, params.per_v.r, grey), green, fma(chroma.x, params.per_u.b, grey), 0.0);
}

fn write_row(row: u32, column: u32, chroma: Chroma) {
  @unroll for (var quad = 0u; quad < 2u; quad++) {
    let first = column + 4u * quad;
    if quad == 0u || first < params.width {
      let lumas = quad_of_y(row * params.width + first);
      var pixels = array<vec4f, 4>();
      @unroll for (var index = 0u; index < 4u; index++) {
        const at = 4u * quad + index;
        var own = chroma[at];
        if HALF_WIDTH {
          own = chroma[at / 2u];
          if at % 2u == 1u { own = 0.5 * (own + chroma[at / 2u + 1u]); }
        }
        pixels[index] = colour(lumas[index].x, own);
      }
      store4_rgb((row * params.pitch + first) / 4u, pixels);
    }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let column = ((workgroup.x + params.origin.x) * THREADS + thread) * 8u;
  if column >= params.width {
    return;
  }
  let image = workgroup.z + params.origin.z;
  let band = workgroup.y + params.origin.y;
  if HALF_HEIGHT {
    let above = chroma_row(image, max(band + params.rows_above, 1u) - 1u, column);
    let below = chroma_row(image, band + params.rows_above, column);
    var row = max(2u * band, 1u) - 1u;
    let stop = min(2u * band + 1u, params.height);
    // Not unrolled, since what is fused into the store may be long.
    loop {
      let share = select(0.75, 0.25, row % 2u == 1u);
      var chroma = Chroma();
      @unroll for (var index = 0u; index < 5u; index++) {
        chroma[index] = fma(vec2(share), below[index] - above[index], above[index]);
      }
      write_row(image * params.height + row, column, chroma);
      row++;
      continuing { break if row >= stop; }
    }
  } else {
    write_row(image * params.height + band, column, chroma_row(image, band, column));
  }
}
