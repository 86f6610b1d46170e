"""Compiles MSL as C++. `WGRT_CLANG` names another clang to try."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

# Up to 16, clang lets a constant NaN or infinity through a function, and so shows few faults.
_CLANG = os.environ.get("WGRT_CLANG", "clang++-19")
_INCLUDE = Path(__file__).parent / "include"
_LANGUAGE = [
    *("-std=c++17", "-fdeclspec", "-fno-exceptions", "-Xclang", "-cl-single-precision-constant"),
    *("-I", str(_INCLUDE), "-Wno-everything", "-Werror=c++11-narrowing", "-nostdlibinc"),
]


class CompileError(Exception):
    pass


def run_clang(*arguments: str | Path, source: str = "") -> str:
    command = [_CLANG, *arguments]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode:
        lines = [line[:200] for line in done.stderr.splitlines()[:30]]
        raise CompileError("\n".join([f"clang exited with {done.returncode}:", *lines]))
    return done.stdout


class MslCompiler:
    """clang with one set of options, and `metal_stdlib` precompiled for them in `folder`."""

    def __init__(self, options: Sequence[str], folder: Path) -> None:
        header = folder / "metal_stdlib.pch"
        precompile = ["-fpch-instantiate-templates", "-x", "c++-header", _INCLUDE / "metal_stdlib"]
        run_clang(*_LANGUAGE, *options, *precompile, "-o", header)
        self._options = [*_LANGUAGE, *options, "-include-pch", header]

    def compile(self, msl: str, *arguments: str | Path) -> str:
        return run_clang(*self._options, *arguments, "-x", "c++", "-", source=msl)
