// Reads a quad with the LEFT pixels before it and the RIGHT after it, which are at most 4 each.

#import window/tile
#const LEFT, RIGHT

const LINE = LEFT + 4u + RIGHT;
alias Line = array<Raw, LINE>;

// Compilers drop the loads of words that hold none of its pixels, but for those of the edges.
fn line_in_row(start: u32, quad: i32) -> Line {
  var line: Line;
  @unroll for (var part = 1u - min(LEFT, 1u); part < 2u + min(RIGHT, 1u); part++) {
    let four = quad_in_row(start, quad + i32(part) - 1);
    @unroll for (var at = max(4u * part, 4u - LEFT); at < min(4u * part + 4u, 8u + RIGHT); at++) {
      line[at + LEFT - 4u] = four[at % 4u];
    }
  }
  return line;
}
