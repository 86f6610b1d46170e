// A Gaussian blur or unsharp mask in one pass, through a shared tile of 16 x 64 sums (16 KB).
//
// The workgroup filters 64 rows horizontally into the tile, each invocation a quad in two rows.
// Each then filters a quad in two neighbouring rows vertically, so that one read serves both.

#import image/gaussian
#param stop_row

const ROWS = 64u - 2u * RADIUS;

var<workgroup> tile: array<vec4f, 1024>;

// Even and odd rows lie apart, which puts neighbouring invocations in neighbouring banks.
fn place(row: u32, column: u32, index: u32) -> u32 {
  return index * 256u + row % 2u * 128u + row / 2u * 4u + column;
}

@compute @workgroup_size(4, 32)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_id) thread: vec3u) {
  let quad = (workgroup.x + params.origin.x) * 4u + thread.x;
  let top = params.first_row + (workgroup.y + params.origin.y) * ROWS;
  let is_inside = 4u * quad < params.width;
  let upper = 2u * thread.y;
  if is_inside {
    for (var row = upper; row < upper + 2u; row++) {
      let sums = row_sums(top + row, quad);
      @unroll for (var index = 0u; index < 4u; index++) {
        tile[place(row, thread.x, index)] = sums[index];
      }
    }
  }
  workgroupBarrier();
  if !is_inside || upper >= ROWS {
    return;
  }
  var sums: Quad;
  var below: Quad;
  @unroll for (var tap = 0u; tap < TAPS + 1u; tap++) {
    @unroll for (var index = 0u; index < 4u; index++) {
      let value = tile[place(upper + tap, thread.x, index)];
      if tap < TAPS {
        sums[index] = with_tap(sums[index], min(tap, TAPS - 1u), value);
      }
      if tap > 0u {
        below[index] = with_tap(below[index], max(tap, 1u) - 1u, value);
      }
    }
  }
  for (var row = top + upper; row < min(top + upper + 2u, params.stop_row); row++) {
    finish(row, quad, sums);
    sums = below;
  }
}
