// A convolution for software drivers, in the manner of matmul/held. Each invocation loads a block
// of LINES stretches of the image once, and runs the workgroup's many filters past it. The filters
// are padded with zeros to `params.depth`, a whole number of blocks, and take under 1 GiB.
//
// Lavapipe runs the body of a `for` once more with every lane off, so the hot loops test last.

#import conv2d/runs
#import matmul/carry
#const THREADS, LINES, CARRIES
#param group_filters, depth
#input w

const HELD = LINES * TAPS;
// The stretches that one turn loads. Unrolling them all would be slow to compile.
const LOADED = 4u / STRIDE;
// A quad's index through this mask is known to be positive, which halves its bounds check.
const FIRST_GIB = 0x3ffffffu;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let run = find_run(group.x * THREADS + thread);
  let first = group.y * params.group_filters;
  let count = min(params.group_filters, params.filters - first);
  let weights = (filters_before(group.z) + first) * params.depth;

  var tap = vec3(0u);
  // It stays in registers only while every index is a constant, so it is filled by shifting.
  var held: array<array<T, STRETCH>, LINES>;
  for (var block = 0u; block < params.depth; block += HELD) {
    var filled = 0u;
    loop {
      @unroll for (var line = LOADED; line < LINES; line++) { held[line - LOADED] = held[line]; }
      @unroll for (var line = LINES - LOADED; line < LINES; line++) {
        held[line] = load_stretch(group.z, run, tap);
        tap = next_taps(tap);
      }
      filled += LOADED;
      continuing { break if filled >= LINES; }
    }

    var own = 0u;
    loop {
      let start = ((weights + own * params.depth + block) / 4u) & FIRST_GIB;
      // Without an initializer, wgpu would zero it once and not on each turn.
      var sums = array<Quad, QUADS>();
      @unroll for (var quad = 0u; quad < HELD / 4u; quad++) {
        let along = load4_w(start + quad);
        @unroll for (var k = 4u * quad; k < 4u * quad + 4u; k++) {
          @unroll for (var pixel = 0u; pixel < PIXELS; pixel++) {
            let sum = &sums[pixel / 4u][pixel % 4u];
            *sum = mul_add_T(along[k % 4u], held[k / TAPS][pixel * STRIDE + k % TAPS], *sum);
          }
        }
      }
      sums = tie_together(sums);
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        if CARRIES {
          carry(own, quad, sums[quad]);
        } else {
          put(group.z, first + own, run, quad, sums[quad]);
        }
      }
      own++;
      continuing { break if own >= count; }
    }
  }

  if CARRIES {
    for (var own = 0u; own < count; own++) {
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        put(group.z, first + own, run, quad, carried(own, quad));
      }
    }
  }
}
