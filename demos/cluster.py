"""Filters a large image in tiles on a Dask cluster, with exactly the result of one process.

Usage: python demos/cluster.py [IMAGE]
"""

import math
import os
import sys
from pathlib import Path

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster
from filters import SAMPLE, teal_and_orange

import wgrt
from wgrt import ops

RESULT = Path("out/cluster.jpg")
TILE = 1024
BLUR_SIGMA, SHARPEN_SIGMA = 2.0, 6.0
# How far a pixel of the result looks: each Gaussian's radius is ceil(3 * sigma).
HALO = math.ceil(3 * BLUR_SIGMA) + math.ceil(3 * SHARPEN_SIGMA)
# Even with no dashboard, the scheduler would take port 8787, and warn if another has it.
ON_FREE_PORTS = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@wgrt.pipeline
def develop(image, look):
    smooth = ops.blur(image, sigma=BLUR_SIGMA)
    return ops.lut(ops.sharpen(smooth, amount=1.0, sigma=SHARPEN_SIGMA), look)


def filter_tile(tile, look):
    # `develop` and `look` reach a worker pickled, and its first tile opens its device.
    return develop(tile, look).numpy()


def describe_worker():
    device = wgrt.device()
    return f"Process {os.getpid()} ran {device.stats().dispatches} dispatches on {device.adapter}"


def main():
    original = wgrt.image.load(sys.argv[1] if len(sys.argv) > 1 else SAMPLE).result()
    photo, look = np.atleast_3d(original.pixels), teal_and_orange()
    if len(sys.argv) == 1:
        photo = ops.resize(photo, size=(3200, 4800)).numpy()
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **ON_FREE_PORTS) as cluster,
        Client(cluster) as client,
    ):
        whole = da.from_delayed(client.scatter(photo), photo.shape, photo.dtype)
        tiles = whole.rechunk((TILE, TILE, -1))
        depth = [HALO if count > 1 else 0 for count in tiles.numblocks]
        # With no boundary added, the kernels see the image's own edges, as they do in one process.
        result = tiles.map_overlap(
            filter_tile, tuple(depth), boundary="none", dtype=photo.dtype, meta=photo, look=look
        ).compute()
        print(*client.run(describe_worker).values(), sep="\n")
    if not np.array_equal(result, filter_tile(photo, look)):
        sys.exit("The cluster's result differs from that of one process")
    RESULT.parent.mkdir(exist_ok=True)
    saving = wgrt.image.save(RESULT, result, like=original, quality=90)
    for warning in original.warnings + saving.result():
        print(warning)
    print(f"{tiles.npartitions} tiles gave exactly the result of one process\nWrote {RESULT}")


if __name__ == "__main__":
    main()
