"""An image service: `POST /filter`, a page at `/`, and `GET /health`. See docs/demos.md."""

import argparse
import contextlib
import dataclasses
import io
import math
import os
import re
import signal
import socket
import sys
from pathlib import Path
from typing import NamedTuple

import hypercorn.trio
import trio
from filters import teal_and_orange
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

import wgrt
from wgrt import ops

PAGE, SCRIPT = (Path(__file__).with_suffix(suffix) for suffix in (".html", ".js"))
# From 90 a JPEG keeps all its chroma, which makes it a quarter larger and slower to encode.
QUALITIES = {"jpeg": 89, "webp": 90}
PRIORITIES = {"normal": 0, "high": 1}
MAX_FILTERS, MAX_SIGMA, UPLOAD_SECONDS = 16, 100, 60
# Windows has Ctrl-Break, and never sends SIGTERM.
STOP_SIGNALS = signal.SIGINT, getattr(signal, "SIGBREAK", signal.SIGTERM)

NUMBER, SIDE = r"(\d{1,4}(?:\.\d+)?)", r"([1-9]\d{0,6})"
# Each parameter's pattern, whose groups are its arguments, and how an error describes it.
SYNTAX = {
    "resize": (f"(?!x$){SIDE}?x{SIDE}?", "WIDTHxHEIGHT, WIDTHx or xHEIGHT"),
    "fit": (f"{SIDE}x{SIDE}", "WIDTHxHEIGHT"),
    "blur": (NUMBER, "SIGMA"),
    "sharpen": (f"{NUMBER}(?:,{NUMBER})?", "AMOUNT or AMOUNT,SIGMA"),
    "lut": (f"(.+?)(?:,{NUMBER})?", "NAME or NAME,STRENGTH"),
    "grayscale": ("", "no value"),
    "format": ("(jpeg|png|webp)", "jpeg, png or webp"),
    "priority": ("(normal|high)", "normal or high"),
}


class Order(NamedTuple):
    # Each is a name and its arguments.
    filters: tuple[tuple, ...]
    format: str | None = None
    priority: str = "normal"


def parse(query, luts):
    filters, options = [], {}
    for name, text in query.multi_items():
        if name not in SYNTAX:
            raise HTTPException(400, f"unknown parameter {name!r}; there are {', '.join(SYNTAX)}")
        pattern, usage = SYNTAX[name]
        if not (match := re.fullmatch(pattern, text)):
            raise HTTPException(400, f"{name} takes {usage}, not {text!r}")
        match name, *match.groups():
            case "resize" | "fit", width, height:
                filters.append((name, int(width or 0), int(height or 0)))
            case "blur", sigma:
                filters.append((name, checked_sigma(name, sigma)))
            case "sharpen", amount, sigma:
                filters.append((name, float(amount), checked_sigma(name, sigma or 1)))
            case "lut", look, strength:
                if look not in luts:
                    raise HTTPException(400, f"unknown lut {look!r}; there are {', '.join(luts)}")
                filters.append((name, luts[look], float(strength or 1)))
            case ("grayscale",):
                filters.append((name,))
            case _:
                options[name] = text
    if len(filters) > MAX_FILTERS:
        raise HTTPException(400, f"{len(filters)} filters are more than {MAX_FILTERS}")
    return Order(tuple(filters), **options)


def checked_sigma(name, text):
    if float(text) > MAX_SIGMA:
        raise HTTPException(400, f"{name} takes a sigma of at most {MAX_SIGMA}, not {text}")
    return float(text)


def size_after(size, name, width, height):
    """What `resize` or `fit` makes of a (width, height)."""
    if name == "resize" and width and height:
        return width, height
    scales = [new / old for new, old in zip((width, height), size, strict=True) if new]
    scale = min(1, *scales) if name == "fit" else scales[0]
    return tuple(max(1, round(side * scale)) for side in size)


def with_sizes(filters, size, max_pixels):
    """The filters for an image of this (width, height), with each resize's own size."""
    steps, sizes = [], [size]
    for name, *arguments in filters:
        if name in ("resize", "fit"):
            sizes.append(size_after(sizes[-1], name, *arguments))
            name, arguments = "resize", [sizes[-1][::-1]]
        steps.append((name, *arguments))
    width, height = max(sizes, key=math.prod)
    if width * height > max_pixels:
        raise HTTPException(413, f"resize gives {width}x{height}, more than {max_pixels:,} pixels")
    return tuple(steps)


def first_box(filters):
    """The (height, width) that the image is fitted inside before any filter sees its detail."""
    match filters[:1]:
        case [("fit", width, height)]:
            return height, width
        # With both sides given, one may be stretched, and need more detail than a box keeps.
        case [("resize", width, height)] if not (width and height):
            return height or sys.maxsize, width or sys.maxsize
    return None


def default_format(photo):
    """The nearest to the upload's format of those that every browser shows."""
    if photo.format in ("JPEG", "WebP"):
        return photo.format.lower()
    return "jpeg" if photo.format in ("AVIF", "HEIC") and not has_alpha(photo) else "png"


def has_alpha(photo):
    return photo.pixels.shape[2:] in ((2,), (4,))


@wgrt.pipeline
def apply(image, steps):
    if image.dtype != "uint8":
        image = ops.convert(image, "u8")
    for name, *arguments in steps:
        image = wgrt.lookup(name)(image, *arguments)
    return image


class Service:
    def __init__(self, options):
        self.options = options
        self.luts = {"teal-and-orange": teal_and_orange()}
        self.luts |= {path.stem: wgrt.Lut.load(path) for path in options.lut}
        self.requests = 0
        # Only these hold decoded pixels, which bounds memory. Previews have turns of their own.
        turns = min(os.cpu_count() or 1, 8) + 1
        self.turns = {"normal": trio.CapacityLimiter(turns), "high": trio.CapacityLimiter(2)}

    async def start(self):
        await wgrt.open()

    def describe(self):
        device = wgrt.device()
        return {"adapter": str(device.adapter), "memory": dataclasses.asdict(device.memory())}

    async def process(self, upload, order):
        """The filtered file, its format, and the upload's upright (width, height)."""
        limit = self.options.max_pixels
        photo = await outlast(wgrt.image.load(upload, first_box(order.filters), max_pixels=limit))
        if photo.pixels.dtype.kind == "f":
            raise HTTPException(400, "the image has 32-bit float samples, with no agreed white")
        size, format = photo.full_size[::-1], order.format or default_format(photo)
        if format == "jpeg" and has_alpha(photo):
            raise HTTPException(400, "the result does not fit in jpeg: it has an alpha channel")
        steps, file = with_sizes(order.filters, size, limit), io.BytesIO()
        # Leaving the block by cancellation withdraws the work that has not started.
        async with wgrt.Stream(priority=PRIORITIES[order.priority]):
            # Submitting copies the pixels, which is too slow for the event loop.
            result = await trio.to_thread.run_sync(apply, photo.pixels, steps)
            try:
                saving = wgrt.image.save(
                    file, result, photo, format, QUALITIES.get(format), strip=True
                )
            except wgrt.LimitError as error:
                raise HTTPException(400, f"the result does not fit in {format}: {error}") from None
            await outlast(saving)
        return file.getvalue(), format, size

    async def filter(self, request):
        chunks = request.stream()
        try:
            order = parse(request.query_params, self.luts)
            with self.admitted():
                upload = await self.receive(chunks)
                return await unless_hung_up(request, self.reply(upload, order))
        except ClientDisconnect:
            return Response(status_code=400)
        except HTTPException as error:
            # A client that is still sending would see a broken connection, and not the cause.
            with trio.move_on_after(5), contextlib.suppress(ClientDisconnect):
                async for _ in chunks:
                    pass
            raise error

    @contextlib.contextmanager
    def admitted(self):
        if self.requests >= self.options.max_requests:
            raise overloaded(f"{self.requests} requests are in progress")
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    async def receive(self, chunks):
        upload, limit = io.BytesIO(), self.options.max_bytes
        with trio.move_on_after(UPLOAD_SECONDS):
            async for chunk in chunks:
                upload.write(chunk)
                if upload.tell() > limit:
                    raise HTTPException(413, f"the upload is more than {limit:,} bytes")
            upload.seek(0)
            return upload
        raise HTTPException(408, f"the upload took more than {UPLOAD_SECONDS} seconds")

    async def reply(self, upload, order):
        try:
            async with self.turns[order.priority]:
                contents, format, (width, height) = await self.process(upload, order)
        except wgrt.LimitError as error:
            raise HTTPException(413, str(error)) from None
        except (wgrt.ArgumentError, wgrt.FormatError, wgrt.ShapeError) as error:
            raise HTTPException(400, str(error)) from None
        except (MemoryError, wgrt.QueueFullError, wgrt.DeviceLostError) as error:
            raise overloaded(str(error)) from None
        headers = {"Original-Size": f"{width}x{height}"}
        return Response(contents, headers=headers, media_type=f"image/{format}")

    async def health(self, request):
        return JSONResponse({"requests": self.requests, **self.describe()})

    async def list_luts(self, request):
        return JSONResponse(list(self.luts))

    async def serve(self):
        await self.start()
        routes = [
            Route("/", FileResponse(PAGE), methods=["GET"]),
            Route(
                "/service.js", FileResponse(SCRIPT, media_type="text/javascript"), methods=["GET"]
            ),
            Route("/filter", self.filter, methods=["POST"]),
            Route("/health", self.health),
            Route("/luts", self.list_luts),
        ]
        app = Starlette(routes=routes, exception_handlers={HTTPException: explain})
        config = hypercorn.Config()
        config.bind, config.backlog = [exclusive(self.options.bind)], 1024
        # With a bound, a reply that leaves much of the body unread never finishes.
        config.max_app_queue_size = float("inf")
        with trio.open_signal_receiver(*STOP_SIGNALS) as signals:
            await hypercorn.trio.serve(app, config, shutdown_trigger=signals.__anext__)


def exclusive(bind):
    """On Windows, Hypercorn's SO_REUSEADDR would silently take a port that is in use."""
    host_and_port = re.fullmatch(r"\[?(.+?)\]?:(\d+)", bind)
    if os.name != "nt" or not host_and_port:
        return bind
    host, port = host_and_port.groups()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return f"fd://{socket.create_server((host, int(port)), family=family).detach()}"


def overloaded(cause):
    return HTTPException(503, f"overloaded: {cause}", {"Retry-After": "1"})


async def explain(request, error):
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


async def outlast(command):
    """Awaits a codec. One that has started cannot stop, so its request keeps its turn till then."""
    try:
        return await command
    except trio.Cancelled:
        if not command.cancel():
            with trio.CancelScope(shield=True), contextlib.suppress(wgrt.Error, MemoryError):
                await command
        raise


async def unless_hung_up(request, reply):
    """Awaits `reply`, and cancels it if the client leaves."""

    async def watch():
        await request.receive()
        nursery.cancel_scope.cancel()

    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            response = await reply
            nursery.cancel_scope.cancel()
            return response
    except* HTTPException as errors:
        raise errors.exceptions[0] from None
    raise ClientDisconnect


def main(service=Service):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--bind", default="127.0.0.1:8000", metavar="HOST:PORT", help="port 0 takes a free one")
    add("--lut", action="append", default=[], type=Path, metavar="FILE", help="offer this LUT too")
    add("--max-bytes", type=int, default=32 * 2**20, metavar="N", help="of an upload")
    add("--max-pixels", type=int, default=64_000_000, metavar="N", help="before and after resizing")
    add("--max-requests", type=int, default=128, metavar="N", help="in progress at once")
    try:
        trio.run(service(parser.parse_args()).serve)
    except* (OSError, wgrt.Error) as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
