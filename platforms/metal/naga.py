"""Translates WGSL to MSL as wgpu's Metal back end does, through the program that `setup` builds."""

import os
import subprocess
from pathlib import Path

from wgrt.plan import Shader


class TranslationError(Exception):
    pass


class Naga:
    """One process for any number of shaders."""

    def __init__(self) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        program = cache / "wgrt-ci" / "metal" / "wgsl-to-msl"
        if not program.exists():
            raise FileNotFoundError(f"{program} is missing; run platforms/metal/setup")
        self._process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def translate(self, shader: Shader) -> str:
        wgsl = shader.source.encode()
        words = [str(len(wgsl)), "trusted" if shader.trusted else "untrusted", shader.entry_point]
        words += [f"{name}={value}" for name, value in shader.overrides]
        self._process.stdin.write(" ".join(words).encode() + b"\n" + wgsl)
        self._process.stdin.flush()
        answer = self._process.stdout.readline()
        if not answer:
            raise TranslationError(f"naga crashed on {shader.name}")
        length, status = answer.split()
        text = self._process.stdout.read(int(length)).decode()
        if status != b"ok":
            raise TranslationError(text)
        return text

    def close(self) -> None:
        self._process.communicate()
