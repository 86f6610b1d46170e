"""Draws the pictures of docs/images.md.

Usage: python scripts/draw_pictures.py
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import wgrt
from wgrt import ops

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "demos"))
from filters import SAMPLE, draw_sheet  # noqa: E402


def watermark():
    mark = Image.new("RGBA", (260, 110))
    ImageDraw.Draw(mark).text((10, 0), "wgrt", "white", ImageFont.load_default(90))
    return mark


def sheets(photo):
    vignette = wgrt.pixelwise("vec4f(p.rgb * (1.2 - 1.7 * distance(uv, vec2f(0.5))), p.a)")
    yield (
        "edits",
        {
            "original": photo,
            "adjust: exposure 1, linear": ops.adjust(photo, exposure=1, linear=True),
            "adjust: contrast 1.4, saturation 0.5": ops.adjust(photo, contrast=1.4, saturation=0.5),
            "composite": ops.composite(photo, watermark(), (280, 380), opacity=0.6),
            "rotate": ops.rotate(photo, 12),
            "warp": ops.warp(photo, [[0.7, -0.3, 90], [0, 0.6, 0], [0, -0.001, 1]]),
        },
    )
    specks = np.random.default_rng(0).random((*photo.shape[:2], 1))
    dusty = np.where(specks < 0.1, 255, photo.numpy()).astype(np.uint8)
    yield (
        "neighbourhoods",
        {
            "original": wgrt.array(dusty),
            "median": (clean := ops.median(dusty, 2)),
            "then bilateral": ops.bilateral(clean, sigma=6, range_sigma=0.25),
            "then dilate": ops.dilate(clean, 4),
            "then convolve": ops.convolve(clean, [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]),
            "then pixelwise": vignette(clean),
        },
    )


def main():
    photo = wgrt.array(wgrt.image.load(SAMPLE).result())
    for name, panels in sheets(photo):
        sheet = draw_sheet({label: panel.numpy() for label, panel in panels.items()})
        wgrt.image.save(ROOT / f"docs/{name}.jpg", sheet, quality=70).result()


if __name__ == "__main__":
    main()
