"""The image service under load, beside the same service on pyvips.

Usage: python benchmarks/service.py [SECONDS]

Each client posts a JPEG again as soon as it has its reply, and some hang up instead of waiting.
The clients share the machine with the service, so they speak HTTP as cheaply as they can.
"""

import contextlib
import functools
import io
import re
import runpy
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
import trio
from harness import print_table
from PIL import Image

DEMOS = Path(__file__).parents[1] / "demos"
CLIENTS, HANGING_UP, ROUNDS = 64, 8, 2
# Each is a query, and the size of the photo that is posted to it.
WORKLOADS = [
    ("blur=2&sharpen=1&lut=teal-and-orange&resize=640x360", (1280, 720)),
    ("fit=400x400", (4000, 3000)),
]
PREVIEW = ("blur=2&lut=teal-and-orange&priority=high", (640, 360))
# In levels. libvips's fast blur has 8-bit weights, and is itself a level or so off the Gaussian.
MOST_MEAN_DIFFERENCE = 2


def serve_with_pyvips():
    """The same routes, limits and turns, with libvips's codecs and filters at their fastest."""
    import PyOpenColorIO as ocio
    import pyvips

    sys.path.insert(0, str(DEMOS))
    demo = runpy.run_path(str(DEMOS / "service.py"))
    # Real uploads never repeat, and the requests themselves fill the cores.
    pyvips.cache_set_max(0)
    pyvips.concurrency_set(1)

    def blur(image, sigma):
        return image.gaussblur(sigma, min_ampl=np.exp(-(3.01**2) / 2), precision="integer")

    def sharpen(image, amount, sigma):
        # libvips's own `sharpen` is another filter, in Lab, and ten times as slow.
        detail = image - blur(image, sigma)
        return (image + (detail if amount == 1 else detail * amount)).cast("uchar")

    @functools.cache
    def grader(lut):
        cube = ocio.Lut3DTransform(gridSize=len(lut.cube), interpolation=ocio.INTERP_TETRAHEDRAL)
        cube.setData(lut.cube.ravel().copy())
        processor, depth = ocio.Config.CreateRaw().getProcessor(cube), ocio.BIT_DEPTH_UINT8
        return processor.getOptimizedCPUProcessor(depth, depth, ocio.OPTIMIZATION_DEFAULT)

    def grade(image, lut, strength):
        # libvips has no 3-D LUT. OpenColorIO's is twice as fast as Pillow's.
        pixels = image.numpy()
        grader(lut).applyRGB(pixels)
        return pyvips.Image.new_from_memory(pixels.data, image.width, image.height, 3, "uchar")

    def resize(image, width, height):
        return image.resize(width / image.width, vscale=height / image.height)

    filters = {"blur": blur, "sharpen": sharpen, "lut": grade, "resize": resize}

    def process(contents, order):
        image = pyvips.Image.jpegload_buffer(contents, access="sequential")
        size = image.width, image.height
        for name, *arguments in order.filters:
            if name == "fit":  # It comes first, and so can shrink as it decodes.
                width, height = arguments
                image = pyvips.Image.thumbnail_buffer(contents, width, height=height, size="down")
            else:
                image = filters[name](image, *arguments)
        return image.jpegsave_buffer(Q=demo["QUALITIES"]["jpeg"], keep="icc"), "jpeg", size

    class PyvipsService(demo["Service"]):
        async def start(self):
            pass

        def describe(self):
            return {}

        async def process(self, upload, order):
            return await trio.to_thread.run_sync(process, upload.getvalue(), order)

    demo["main"](PyvipsService)


@contextlib.contextmanager
def started(*command):
    """The port and the process of a new service."""
    command = [sys.executable, *command, "--bind", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not (found := re.search(r"127.0.0.1:(\d+)", line := process.stderr.readline())):
                sys.exit(line + process.stderr.read())
            yield int(found[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


@functools.cache
def upload(query, size):
    from skimage import data

    file = io.BytesIO()
    Image.fromarray(data.coffee()).resize(size).save(file, "jpeg", quality=90)
    return message(f"POST /filter?{query}", file.getvalue())


def message(request, body=b""):
    headers = f"Host: localhost\r\nConnection: close\r\nContent-Length: {len(body)}"
    return f"{request} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body


async def exchange(port, request):
    async with await trio.open_tcp_stream("127.0.0.1", port) as stream:
        await stream.send_all(request)
        head, _, body = b"".join([chunk async for chunk in stream]).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), (head, body)
    return body


def check_agreement(ports, request):
    """Returns the mean difference between two services' replies, in levels."""
    ours, theirs = (Image.open(io.BytesIO(trio.run(exchange, port, request))) for port in ports)
    assert (ours.size, ours.layer) == (theirs.size, theirs.layer), "sizes or subsampling differ"
    assert ours.quantization == theirs.quantization, "qualities differ"
    difference = np.abs(np.asarray(ours, float) - np.asarray(theirs)).mean()
    assert difference < MOST_MEAN_DIFFERENCE, f"the replies differ by {difference:.1f} levels"
    return difference


async def load(port, process, photo, seconds, samples):
    """Adds to `samples` once the queue has filled. Each reply must equal an idle service's."""
    preview, health = upload(*PREVIEW), message("GET /health")
    expected = {request: await exchange(port, request) for request in (photo, preview)}
    steady, replies = trio.Event(), 0

    async def client(kind, request, pause=0):
        nonlocal replies
        while True:
            sent = trio.current_time()
            reply = await exchange(port, request)
            assert reply == expected.get(request, reply), "a reply was wrong"
            if steady.is_set():
                samples[kind].append(trio.current_time() - sent)
            replies += kind == "photo"
            if replies == CLIENTS:
                steady.set()
            await trio.sleep(pause)

    async def hang_up(patience):
        while True:
            with trio.move_on_after(patience):
                await exchange(port, photo)

    async with trio.open_nursery() as nursery:
        for index in range(HANGING_UP):
            nursery.start_soon(hang_up, 0.25 * (index + 1))
        for _ in range(CLIENTS - HANGING_UP):
            nursery.start_soon(client, "photo", photo)
        nursery.start_soon(client, "health", health, 0.05)
        nursery.start_soon(client, "preview", preview, 1)
        await steady.wait()
        samples["memory"].append(process.memory_info().rss)
        cpu_before = sum(process.cpu_times()[:2])
        await trio.sleep(seconds)
        samples["cpu"].append(sum(process.cpu_times()[:2]) - cpu_before)
        samples["memory"].append(process.memory_info().rss)
        nursery.cancel_scope.cancel()


def milliseconds(times):
    return " / ".join(f"{each * 1e3:.0f}" for each in np.percentile(times or np.nan, [50, 99]))


def compare(query, size, seconds):
    photo = upload(query, size)
    with started(DEMOS / "service.py") as ours, started(__file__, "pyvips") as theirs:
        services, ports = {"wgrt": ours, "pyvips": theirs}, (ours[0], theirs[0])
        # Each filter alone too, since a blur or a resize would hide another's absence.
        for filter in query.split("&"):
            check_agreement(ports, upload(filter, PREVIEW[1]))
        difference = check_agreement(ports, photo)
        results = {name: defaultdict(list) for name in services}
        for _ in range(ROUNDS):
            for name, service in services.items():
                trio.run(load, *service, photo, seconds, results[name])

    rows = [
        (
            name,
            f"{len(samples['photo']) / (ROUNDS * seconds):.1f}",
            f"{sum(samples['cpu']) / len(samples['photo']) * 1e3:.1f}",
            *(milliseconds(samples[kind]) for kind in ("photo", "preview", "health")),
            " / ".join(f"{samples['memory'][at] / 2**20:.0f}" for at in (0, -1)),
        )
        for name, samples in results.items()
    ]
    latencies = ["p50 / p99, ms", "previews", "health checks"]
    header = ["", "requests/s", "CPU ms each", *latencies, "first / last MiB"]
    title = f"{CLIENTS} clients, {HANGING_UP} hanging up: {size[0]}x{size[1]} JPEG, {query}"
    print_table(title, header, rows)
    print(f"\nThe two services' replies differ by {difference:.2f} levels on average.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["pyvips"]:
        del sys.argv[1]
        serve_with_pyvips()
    else:
        for workload in WORKLOADS:
            compare(*workload, seconds=float(sys.argv[1]) if len(sys.argv) > 1 else 15)
