"""Draws the Mandelbrot set with a WGSL shader, and colours it with two one-line kernels.

Usage: python demos/custom_kernels.py
"""

from pathlib import Path

import numpy as np
import trio
from PIL import Image

import wgrt

PICTURE = Path("out/mandelbrot.png")

escape_time = wgrt.Kernel(
    """
    struct View { centre: vec2f, span: f32, width: u32, height: u32 }
    override turns = 400u;
    @group(0) @binding(0) var<uniform> view: View;
    @group(0) @binding(1) var<storage, read_write> time: array<f32>;

    @compute @workgroup_size(8, 8)
    fn escape_time(@builtin(global_invocation_id) id: vec3u) {
      if id.x >= view.width || id.y >= view.height { return; }
      let size = vec2f(vec2(view.width, view.height));
      let c = view.centre + (vec2f(id.xy) + 0.5 - size / 2) * view.span / size.x;
      var z = vec2f();
      for (var turn = 0u; turn < turns; turn++) {
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        if dot(z, z) > 256 {
          time[id.y * view.width + id.x] = f32(turn) + 4 - log2(log2(dot(z, z)));
          return;  // Points of the set never get here, and stay 0.
        }
      }
    }
    """,
    outputs=lambda width, height: wgrt.Spec((height, width)),
)
# A (H, W, 1) time and a (3,) phase broadcast to (H, W, 3).
palette = wgrt.elementwise(
    "select(0.0, 0.5 - 0.5 * cos(0.9 * sqrt(time) + phase), time > 0)", inputs=["time", "phase"]
)
# Averages the samples of each pixel.
quarter_sum = wgrt.reduction("x / 4", "a + b", 0)
to_bytes = wgrt.elementwise("round(255 * x)", dtype="u8")


@wgrt.pipeline
def render(width, height, centre=(-0.65, 0.0), span=3.4):
    time = escape_time(width=2 * width, height=2 * height, centre=centre, span=span)
    colours = palette(time.reshape(height, 2, width, 2, 1), np.float32([-1.4, -0.9, -0.3]))
    return to_bytes(quarter_sum(colours, axis=(1, 3)))


async def main():
    image = await wgrt.submit(render, 900, 640)
    PICTURE.parent.mkdir(exist_ok=True)
    Image.fromarray(await image.read()).save(PICTURE)
    print(f"wrote {PICTURE}, in the steps {', '.join(step.name for step in render.steps)}")


if __name__ == "__main__":
    trio.run(main)
