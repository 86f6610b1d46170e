"""Whether the MSL that naga writes for a shader is well typed."""

from collections.abc import Iterable
from pathlib import Path

from wgrt.plan import Shader

from .clang import CompileError, MslCompiler
from .naga import Naga


class TypeChecker:
    def __init__(self, naga: Naga, folder: Path) -> None:
        self._naga = naga
        self._compiler = MslCompiler((), folder)
        self._errors: dict[str, str | None] = {}

    def errors(self, shaders: Iterable[Shader]) -> dict[Shader, str]:
        """clang's message for each shader that it rejects."""
        sources = {shader: self._naga.translate(shader) for shader in shaders}
        new = [msl for msl in dict.fromkeys(sources.values()) if msl not in self._errors]
        # Together they take half as long, but then clang reports an error in a template only once.
        batch = "".join(f"namespace shader{n} {{\n{msl}}}\n" for n, msl in enumerate(new))
        is_any_wrong = bool(new and self._error(batch))
        self._errors |= {msl: self._error(msl) if is_any_wrong else None for msl in new}
        return {shader: error for shader, msl in sources.items() if (error := self._errors[msl])}

    def _error(self, msl: str) -> str | None:
        try:
            self._compiler.compile(msl, "-fsyntax-only")
        except CompileError as error:
            return str(error)
        return None
