"""Runs a photo through the four filters, and writes a labelled before-and-after sheet.

Usage: python demos/filters.py [IMAGE]
"""

import sys
from pathlib import Path

import numpy as np
import trio
from PIL import Image, ImageDraw, ImageFont

import wgrt
from wgrt import ops

SAMPLE = Path(__file__).with_name("coffee.jpg")  # by Rachel Michetti, CC0
SHEET = Path("out/filters.png")
PANEL_WIDTH = 480


def teal_and_orange():
    """A 33³ LUT that cools the shadows and warms the highlights."""
    cube = np.stack(np.meshgrid(*[np.linspace(0, 1, 33)] * 3, indexing="ij"), axis=-1)
    luma = cube @ [[0.299], [0.587], [0.114]]
    return wgrt.Lut(np.clip(cube + (luma - 0.55) * [0.5, 0.0, -0.5] + [0, 0.06, 0], 0, 1))


def draw_sheet(panels):
    height, width = panels["original"].shape[:2]
    size = (PANEL_WIDTH, max(round(height * PANEL_WIDTH / width), 1))
    sheet = Image.new("RGB", (3 * size[0], 2 * size[1]))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(20)
    for index, (label, pixels) in enumerate(panels.items()):
        x, y = index % 3 * size[0], index // 3 * size[1]
        panel = Image.fromarray(pixels).convert("RGBA").resize(size)
        sheet.paste(panel, (x, y), mask=panel)
        draw.text((x + 10, y + 8), label, "white", font, stroke_width=2, stroke_fill="black")
    return sheet


async def main():
    device = await wgrt.open()
    original = await wgrt.image.load(sys.argv[1] if len(sys.argv) > 1 else SAMPLE)
    photo, look = ops.convert(original, "u8"), teal_and_orange()
    # Strengths follow the photo's size, so that they show at the sheet's.
    scale = photo.shape[1] / PANEL_WIDTH

    @wgrt.pipeline
    def all_four(image):
        crisp = ops.sharpen(ops.blur(image, sigma=scale), amount=2.0, sigma=3 * scale)
        return ops.lut(ops.grayscale(crisp), look)

    commands = {
        "blur": wgrt.submit(ops.blur, photo, sigma=4 * scale),
        "sharpen": wgrt.submit(ops.sharpen, photo, amount=2.0, sigma=1.5 * scale),
        "lut": wgrt.submit(ops.lut, photo, look),
        "grayscale": wgrt.submit(ops.grayscale, photo),
        "all four, as one pipeline": wgrt.submit(all_four, photo),
    }
    panels = {"original": await photo.read()}
    for label, command in commands.items():
        panels[label] = await (await command).read()
    SHEET.parent.mkdir(exist_ok=True)
    await wgrt.image.save(SHEET, draw_sheet(panels))
    print(f"Filtered on {device.adapter}\nWrote {SHEET}")


if __name__ == "__main__":
    trio.run(main)
