// One pass of a separable filter of any length: weighted sums along the lines of each image of `x`.
//
// Each invocation computes a block of 8 neighbouring results on one line, so that a pixel is loaded
// once for all 8. A workgroup takes the same block of THREADS lines, and so shares its weights.
// A block's entry in `table` is 4 words that begin with its first tap's position, then 8 weights
// for each tap, up to a multiple of TURN taps. The first pass runs down columns and writes each
// block's results together, so neighbouring invocations read neighbouring pixels in the second too.
// With IN_RUNS, each RUN taps are totalled apart, which bounds the rounding error.

#import image/rows
#const THREADS, TURN, RUN, IN_RUNS, WEIGHS_BY_ALPHA, MAY_COPY, HAS_FLOATS
#param is_down, is_copy, lines, length, results, taps, advance, entry_stride
#param tap_stride, group_stride, line_stride, block_stride, source_size, result_size
#input x, table

fn is_finite_pixel(pixel: vec4f) -> bool {
  let bits = exponents_of(pixel);
  return max(max(bits.x, bits.y), max(bits.z, bits.w)) < F32_INFINITY;
}

// The sums over at least one turn of taps, for a block whose first tap is at `start` in its line.
fn block_sums(entry: u32, source: u32, start: i32, first: u32, stop: u32) -> array<vec4f, 8> {
  var sums = array<vec4f, 8>();
  var first_tap = first;
  loop {
    @unroll for (var step = 0u; step < TURN; step++) {
      let tap = first_tap + step;
      // The taps that fill up the last turn weigh nothing.
      let position = clamp(start + i32(min(tap, params.taps - 1u)), 0, i32(params.length) - 1);
      var pixel = load_x(source + u32(position) * params.tap_stride);
      if WEIGHS_BY_ALPHA {
        pixel = select(weighted(pixel), pixel, MAY_COPY && params.is_copy != 0u);
      }
      let weights = array(load4_table(entry + 1u + 2u * tap), load4_table(entry + 2u + 2u * tap));
      if HAS_FLOATS && !is_finite_pixel(pixel) {
        // It must not reach the results that it weighs nothing in, since 0 * infinity is NaN.
        @unroll for (var index = 0u; index < 8u; index++) {
          let weight = weights[index / 4u][index % 4u];
          let sum = fma(vec4(bitcast<f32>(weight)), pixel, sums[index]);
          sums[index] = select(sum, sums[index], (weight & ~F32_SIGN) == 0u);
        }
      } else {
        @unroll for (var index = 0u; index < 8u; index++) {
          let weight = bitcast<f32>(weights[index / 4u][index % 4u]);
          sums[index] = fma(vec4(weight), pixel, sums[index]);
        }
      }
    }
    first_tap += TURN;
    continuing { break if first_tap >= stop; }
  }
  return sums;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let id = workgroup + params.origin;
  let block = select(id.x, id.y, params.is_down != 0u);
  let line = select(id.y, id.x, params.is_down != 0u) * THREADS + thread;
  if line >= params.lines {
    return;
  }
  let entry = block * params.entry_stride;
  let start = bitcast<i32>(load4_table(entry)[0] + block * params.advance);
  let source = id.z * params.source_size + line / 8u * params.group_stride + line % 8u;
  var sums: array<vec4f, 8>;
  if IN_RUNS {
    var first = 0u;
    loop {
      let run = block_sums(entry, source, start, first, min(first + RUN, params.taps));
      @unroll for (var index = 0u; index < 8u; index++) { sums[index] += run[index]; }
      first += RUN;
      continuing { break if first >= params.taps; }
    }
  } else {
    sums = block_sums(entry, source, start, 0u, params.taps);
  }
  let line_start = id.z * params.result_size + line * params.line_stride;
  @unroll for (var half = 0u; half < 2u; half++) {
    let offset = 8u * block + 4u * half;
    let first = line_start + block * params.block_stride + 4u * half;
    if offset < params.results {
      const at = 4u * half;
      let pixels = Quad(sums[at], sums[at + 1u], sums[at + 2u], sums[at + 3u]);
      put_pixels(first, params.results - offset, pixels);
    }
  }
}
