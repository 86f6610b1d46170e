// c = a @ b for software drivers, where a load at an address of the invocation's own costs as much
// as thirty multiply-adds. Each invocation loads a block of b once, HELD deep and QUADS quads wide,
// and runs the workgroup's many rows of a past it. Those loads are the same for all invocations,
// and so are cheap. The rows of a are padded with zeros to a multiple of HELD.

#import matmul/parts

// The steps of k that one turn loads. Unrolling them all takes twice as long to compile.
const LOADED = 8u;

// Each row's sums between blocks, two to a word. Without CARRIES there is only one block.
var<private> carried: array<array<vec2<u64>, QUADS>, MOST_ROWS>;

fn packed(sums: Quad) -> vec2<u64> {
  let bits = bitcast<vec4u>(vec4(sums[0], sums[1], sums[2], sums[3]));
  return vec2<u64>(bits.xz) | (vec2<u64>(bits.yw) << vec2(32u));
}

fn unpacked(pairs: vec2<u64>) -> Quad {
  let sums = bitcast<vec4<T>>(vec4(vec2u(pairs), vec2u(pairs >> vec2(32u))));
  return Quad(sums.x, sums.z, sums.y, sums.w);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let part = find_part(group.z);
  let top = group.y * params.group_rows;
  let height = min(params.group_rows, params.rows - top);
  let left = (group.x * QUADS * THREADS + thread) * 4u;
  var columns: array<Columns, QUADS>;
  @unroll for (var quad = 0u; quad < QUADS; quad++) {
    columns[quad] = find_columns(part, left + quad * THREADS * 4u);
  }

  for (var block = part.first; block < part.stop; block += HELD) {
    // It stays in registers only while every index is a constant, so it is filled by shifting.
    var held = array<array<Quad, QUADS>, HELD>();
    for (var k = block; k < block + HELD; k += LOADED) {
      @unroll for (var step = LOADED; step < HELD; step++) { held[step - LOADED] = held[step]; }
      @unroll for (var step = 0u; step < LOADED; step++) {
        @unroll for (var quad = 0u; quad < QUADS; quad++) {
          var values = fetch_b(columns[quad], min(k + step, params.depth - 1u));
          if k + step >= params.depth { values = Quad(); }
          held[HELD - LOADED + step][quad] = values;
        }
      }
    }

    for (var row = 0u; row < height; row++) {
      let start = find_row(part, top + row);
      // Without an initializer, wgpu would zero it once and not on each turn.
      var sums = array<Quad, QUADS>();
      @unroll for (var run = 0u; run < HELD / 4u; run++) {
        let along = fetch_a(start, block + 4u * run);
        @unroll for (var step = 0u; step < 4u; step++) {
          @unroll for (var quad = 0u; quad < QUADS; quad++) {
            sums[quad] = add_scaled(along[step], held[4u * run + step][quad], sums[quad]);
          }
        }
      }
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        if CARRIES {
          carried[row][quad] = packed(add_quads(unpacked(carried[row][quad]), sums[quad]));
        } else {
          put(part, top + row, left + quad * THREADS * 4u, sums[quad]);
        }
      }
    }
  }

  if CARRIES {
    for (var row = 0u; row < height; row++) {
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        put(part, top + row, left + quad * THREADS * 4u, unpacked(carried[row][quad]));
      }
    }
  }
}
