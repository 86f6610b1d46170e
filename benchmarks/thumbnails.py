"""A 12-megapixel JPEG to a 400-pixel thumbnail beside pyvips and Pillow: bytes in to bytes out."""

import argparse
import io

import numpy as np
import pyvips
import skimage.data
from harness import print_table, race
from PIL import Image, ImageOps

import wgrt
from wgrt import ops

SIZE, BOX, QUALITY = (3000, 4000), (400, 400), 85


def camera_jpeg(orientation):
    """Copies of a photo side by side, which keeps a camera's detail in each block."""
    tile = skimage.data.coffee()
    pixels = np.tile(tile, (8, 7, 1))[: SIZE[0], : SIZE[1]]
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90, exif=exif)
    return file.getvalue()


def with_wgrt(data):
    photo = wgrt.image.load(data, fit=BOX).result()
    small = ops.resize(photo, BOX, fit=True)
    wgrt.image.save(file := io.BytesIO(), small, like=photo, quality=QUALITY).result()
    return file.getvalue()


def with_pyvips(data):
    return pyvips.Image.thumbnail_buffer(data, BOX[1], height=BOX[0]).jpegsave_buffer(Q=QUALITY)


def with_pillow(data):
    image = Image.open(io.BytesIO(data))
    image.thumbnail(BOX[::-1], Image.Resampling.LANCZOS)
    ImageOps.exif_transpose(image).save(file := io.BytesIO(), "JPEG", quality=QUALITY)
    return file.getvalue()


LIBRARIES = {"wgrt": with_wgrt, "pyvips": with_pyvips, "Pillow": with_pillow}


def errors(data):
    """Each library's mean distance, in levels, from a Lanczos resize of the whole photo."""
    whole = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    exact = np.asarray(ImageOps.contain(whole, BOX[::-1], Image.Resampling.LANCZOS), int)
    results = {name: Image.open(io.BytesIO(run(data))) for name, run in LIBRARIES.items()}
    if len(sizes := {result.size for result in results.values()}) > 1:
        raise SystemExit(f"the thumbnails have different sizes: {sizes}")
    found = {name: np.abs(exact - np.asarray(result)).mean() for name, result in results.items()}
    # Decoding at an eighth of the size, or a bilinear filter, would put them over 3 levels apart.
    apart = np.abs(np.asarray(results["wgrt"], int) - np.asarray(results["pyvips"])).mean()
    if apart > 2:
        raise SystemExit(f"wgrt's thumbnail is on average {apart:.2f} levels away from pyvips's")
    return found


def compared(title, data, rounds):
    times = race({name: lambda run=run: run(data) for name, run in LIBRARIES.items()}, rounds)
    median, first = times.pop("wgrt")
    peers = [f"{peer * 1e3:.1f} ({peer / median:.2f}x)" for peer, _ in times.values()]
    distances = " / ".join(f"{error:.2f}" for error in errors(data).values())
    name = f"{title}, {len(data) / 1e6:.1f} MB"
    return name, f"{median * 1e3:.1f}", *peers, f"{first * 1e3:.0f}", distances


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    pyvips.cache_set_max(0)  # It would otherwise hand back the last round's result.
    photos = {"upright": camera_jpeg(1), "turned by EXIF": camera_jpeg(6)}
    rows = [compared(title, data, rounds) for title, data in photos.items()]
    header = ["Photo", "wgrt ms", "pyvips ms (ratio)", "Pillow ms (ratio)", "wgrt first run ms"]
    print_table("4000x3000 JPEG to 400 pixels, bytes to bytes", [*header, "Errors"], rows)
    print("\nA ratio above 1 means that wgrt is faster. The errors are wgrt's, pyvips's and")
    print("Pillow's mean distances, in levels, from a Lanczos resize of the whole photo.")


if __name__ == "__main__":
    main()
