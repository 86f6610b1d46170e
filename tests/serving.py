"""Starts the image service, for the tests of its routes and of its page."""

import contextlib
import io
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
from PIL import Image
from skimage import data

SERVICE = Path(__file__).parents[1] / "demos/service.py"
PHOTO = data.coffee()[100:220, 200:360]
SMALL_LIMITS = ["--max-bytes", "2000000", "--max-pixels", "3000000"]
# Windows sends Ctrl-C only to a whole console, so there the service raises the signal itself.
SIGNALLING_ITSELF = """
import os, runpy, signal, sys, threading, time

def signal_when_told():
    while not os.path.exists("stop"):
        time.sleep(0.05)
    signal.raise_signal(number)

number, sys.argv = int(sys.argv[1]), sys.argv[2:]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
threading.Thread(target=signal_when_told, daemon=True).start()
runpy.run_path(sys.argv[0], run_name="__main__")
"""
IS_WINDOWS = sys.platform == "win32"


@contextlib.contextmanager
def running(folder, *arguments, stop=signal.SIGINT):
    """A client of a new service, which must stop cleanly on Ctrl-C with nothing in its log."""
    (folder / "invert.cube").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    arguments = ["--lut", "invert.cube", *arguments]
    log = folder / "log.txt"
    with log.open("w") as file:
        launcher = ["-c", SIGNALLING_ITSELF, str(stop.value)] if IS_WINDOWS else []
        command = [sys.executable, *launcher, SERVICE, "--bind", "127.0.0.1:0", *arguments]
        process = subprocess.Popen(command, stderr=file, cwd=folder)
    try:
        while not (started := re.search(r"Running on (\S+) .*\n", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        with httpx.Client(base_url=started[1], timeout=120, trust_env=False) as client:
            yield client
        if IS_WINDOWS:
            (folder / "stop").touch()
        else:
            process.send_signal(stop)
        assert process.wait(60) == 0
        assert log.read_text().partition(started[0])[2] == ""
    finally:
        process.kill()
        process.wait()


def encoded(image, format="png", **options):
    file = io.BytesIO()
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file, format, **options)
    return file.getvalue()
