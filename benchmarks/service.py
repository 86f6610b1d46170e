"""The image service under load, beside the same service with Pillow's filters.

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
from PIL import Image, ImageFilter

DEMOS = Path(__file__).parents[1] / "demos"
CLIENTS, HANGING_UP, ROUNDS = 64, 8, 2
SIZE = (1280, 720)
QUERY = "blur=2&sharpen=1&lut=teal-and-orange&resize=640x360"


def serve_with_pillow():
    sys.path.insert(0, str(DEMOS))
    demo = runpy.run_path(str(DEMOS / "service.py"))

    @functools.cache
    def cube(lut):
        return ImageFilter.Color3DLUT(len(lut.cube), lut.cube.transpose(2, 1, 0, 3).copy())

    filters = {
        "blur": lambda image, sigma: image.filter(ImageFilter.GaussianBlur(sigma)),
        "sharpen": lambda image, amount, sigma: image.filter(
            ImageFilter.UnsharpMask(sigma, round(100 * amount), 0)
        ),
        "lut": lambda image, lut, strength: image.filter(cube(lut)),
        "resize": lambda image, *size: image.resize(size, Image.Resampling.LANCZOS),
    }

    class PillowService(demo["Service"]):
        async def start(self):
            pass

        def describe(self):
            return {}

        async def render(self, photo, order):
            for name, *arguments in order.filters:
                photo = await trio.to_thread.run_sync(filters[name], photo, *arguments)
            return photo

    demo["main"](PillowService)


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


async def load(port, process, seconds, samples):
    """Adds to `samples` once the queue has filled. Each reply must equal an idle service's."""
    photo, health = upload(QUERY, SIZE), message("GET /health")
    preview = upload("blur=2&lut=teal-and-orange&priority=high", (640, 360))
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
        await trio.sleep(seconds)
        samples["memory"].append(process.memory_info().rss)
        nursery.cancel_scope.cancel()


def main(seconds):
    with started(DEMOS / "service.py") as ours, started(__file__, "pillow") as theirs:
        services = {"wgrt": ours, "Pillow": theirs}
        results = {name: defaultdict(list) for name in services}
        for _ in range(ROUNDS):
            for name, service in services.items():
                trio.run(load, *service, seconds, results[name])

    def milliseconds(times):
        return " / ".join(f"{each * 1e3:.0f}" for each in np.percentile(times or np.nan, [50, 99]))

    rows = [
        (
            name,
            f"{len(samples['photo']) / (ROUNDS * seconds):.1f}",
            *(milliseconds(samples[kind]) for kind in ("photo", "preview", "health")),
            " / ".join(f"{samples['memory'][at] / 2**20:.0f}" for at in (0, -1)),
        )
        for name, samples in results.items()
    ]
    header = ["", "requests/s", "p50 / p99, ms", "previews", "health checks", "first / last MiB"]
    title = f"{CLIENTS} clients, {HANGING_UP} hanging up: {SIZE[0]}x{SIZE[1]} JPEG, {QUERY}"
    print_table(title, header, rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["pillow"]:
        del sys.argv[1]
        serve_with_pillow()
    else:
        main(float(sys.argv[1]) if len(sys.argv) > 1 else 15)
