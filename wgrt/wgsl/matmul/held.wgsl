// c = a @ b for software drivers, where a load at an address of the invocation's own costs as much
// as thirty multiply-adds. Each invocation loads a block of b once, HELD deep and QUADS quads wide,
// and runs the workgroup's many rows of a past it. Those loads are the same for all invocations,
// and so are cheap. The rows of a are padded with zeros to a multiple of HELD.
// Without CARRIES there is only one block.

#import matmul/parts
#import matmul/carry
#const THREADS, QUADS, HELD, CARRIES
#param group_rows
#needs find_columns

// The steps of k that one turn loads. Unrolling them all takes twice as long to compile.
const LOADED = 4u;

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

  // It stays in registers only while every index is a constant, so it is filled by shifting.
  var held: array<array<Quad, QUADS>, HELD>;
  for (var block = part.first; block < part.stop; block += HELD) {
    var k = block;
    // Tested last, because lavapipe runs the body of a `for` once more with every lane off.
    loop {
      @unroll for (var step = LOADED; step < HELD; step++) { held[step - LOADED] = held[step]; }
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        var loaded = array<Quad, LOADED>();
        if B_IS_TRANSPOSED {
          loaded = fetch_block_b(columns[quad], min(k, (params.depth - 1u) & ~3u));
        } else {
          @unroll for (var step = 0u; step < LOADED; step++) {
            loaded[step] = fetch_b(columns[quad], min(k + step, params.depth - 1u));
          }
        }
        @unroll for (var step = 0u; step < LOADED; step++) {
          if k + step >= params.depth { loaded[step] = Quad(); }
          held[HELD - LOADED + step][quad] = loaded[step];
        }
      }
      k += LOADED;
      continuing { break if k >= block + HELD; }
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
      sums = tie_together(sums);
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        if CARRIES {
          carry(row, quad, sums[quad]);
        } else {
          put(part, top + row, left + quad * THREADS * 4u, sums[quad]);
        }
      }
    }
  }

  if CARRIES {
    for (var row = 0u; row < height; row++) {
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        put(part, top + row, left + quad * THREADS * 4u, carried(row, quad));
      }
    }
  }
}
