"""How a built-in kernel is defined: a signature with a docstring, and a planner."""

import functools
import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeAlias, TypeVar, overload

from wgrt.core import arguments, hostdata, registry
from wgrt.core.buffer import Buffer
from wgrt.core.handles import Handle, Viewed
from wgrt.core.kernel import Kernel
from wgrt.core.work import Work
from wgrt.dtypes import with_numpy_names
from wgrt.errors import ArgumentError, Error, ShaderError, named
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results, deliver
from wgrt.planning.tensor import Tensor
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.spec import Array
from wgrt.wgsl import loader

Signature = ParamSpec("Signature")
# A buffer, or a tuple of them.
Result = TypeVar("Result")
_AnyArray = TypeVar("_AnyArray", bound=Viewed)
Input: TypeAlias = Handle | Array
# An input that may also be a number.
Operand: TypeAlias = Handle | Array | complex
_OPERANDS = (Operand, Operand | None)
_BUFFERS = (Input, Input | None, *_OPERANDS)
# Takes a builder and every argument by name, with tensors for buffers, and returns the result.
Planner: TypeAlias = Callable[..., Results]
_Convert: TypeAlias = Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]]


class Builtin(Kernel, Generic[Signature, Result]):
    def __init__(
        self,
        declaration: Callable[Signature, Result],
        planner: Planner,
        shaders: Sequence[str],
        inputs: int,
        convert: _Convert | None,
        listed: bool,
        refills: bool,
    ) -> None:
        Work.__init__(self)
        functools.update_wrapper(self, declaration)
        self.__signature__ = inspect.signature(declaration)
        parameters = [p for p in self.__signature__.parameters.values() if p.name != "out"]
        self._is_listed = listed
        self._key = _key_of(declaration, listed)
        self.name = self._key.removeprefix("_")
        self.inputs = tuple(parameter.name for parameter in parameters[:inputs])
        self._defaults = {p.name: p.default for p in parameters}
        self._positional = [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY]
        self._keywords = {p.name for p in parameters if p.kind is not p.POSITIONAL_ONLY}
        self._required = {p.name for p in parameters if p.default is p.empty}
        self._buffers = {p.name for p in parameters[:inputs] if p.annotation in _BUFFERS}
        self._operands = {p.name for p in parameters[:inputs] if p.annotation in _OPERANDS}
        self._numbers_are_operands = refills or (
            len(self._buffers) == len(parameters) and bool(self._operands)
        )
        self.params = MappingProxyType({p.name: p.default for p in parameters[inputs:]})
        self._planner, self._shaders, self._convert = planner, shaders, convert

    if TYPE_CHECKING:
        # A call that is given an `xp.Array` gives arrays.
        @overload  # type: ignore[override]
        def __call__(
            self: "Builtin[..., Buffer]", *inputs: Any, out: _AnyArray, **params: Any
        ) -> _AnyArray: ...
        @overload
        def __call__(
            self: "Builtin[..., Buffer]",
            x: _AnyArray | Sequence[_AnyArray],
            /,
            *inputs: Any,
            out: None = None,
            **params: Any,
        ) -> _AnyArray: ...
        @overload
        def __call__(
            self: "Builtin[..., Buffer]",
            a: Operand,
            b: _AnyArray,
            /,
            *inputs: Any,
            out: None = None,
            **params: Any,
        ) -> _AnyArray: ...
        @overload
        def __call__(
            self: "Builtin[..., tuple[Buffer, ...]]",
            x: _AnyArray,
            /,
            *inputs: Any,
            out: None = None,
            **params: Any,
        ) -> tuple[_AnyArray, ...]: ...
        @overload
        def __call__(self, *inputs: Signature.args, **params: Signature.kwargs) -> Result: ...
        def __call__(*inputs: Any, **params: Any) -> Any: ...

    @property
    def source(self) -> str:  # type: ignore[override]
        return loader.load(*self._shaders)

    def __reduce__(self) -> Any:
        return registry.find_builtin, (self._key,)

    def _upload(
        self, engine: Engine, channel: Channel, inputs: Sequence[Any], params: dict[str, Any]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        if self._convert is not None:
            names = itertools.chain(self._positional, itertools.repeat(""))
            inputs = tuple(map(self._convert_argument, names, inputs))
            params = {name: self._convert_argument(name, value) for name, value in params.items()}
        return super()._upload(engine, channel, inputs, params)

    def _convert_argument(self, name: str, value: Any) -> Any:
        convert = self._convert.get(name) if isinstance(self._convert, Mapping) else self._convert
        return value if convert is None else convert(value)

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        try:
            values = self._by_name(inputs, params)
            since = builder.begin(self.name)
            return deliver(builder, since, self._planner(builder, **values), out)
        except Error as error:
            raise (named if self._is_listed else named_for_xp)(self.name, error) from None

    def _by_name(self, inputs: Sequence[Any], params: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(self._positional, inputs, strict=False), **params)
        is_each_once = len(given) == len(inputs) + len(params)
        if not (
            is_each_once and params.keys() <= self._keywords and given.keys() >= self._required
        ):
            self._explain_mismatch(inputs, params)
        values = self._defaults | given
        for name, value in values.items():
            if name in self._buffers:
                if not (isinstance(value, Tensor) or self._serves_as_buffer(name, value)):
                    raise ArgumentError(
                        f"{name} must be a buffer or a NumPy array, not {type(value).__name__}; "
                        "wgrt.array() converts other data"
                    )
            elif name in self.params and any(arguments.find_all(value, Tensor)):
                raise ArgumentError(f"{name} must be a plain value, not a buffer or an array")
        return values

    def _serves_as_buffer(self, name: str, value: Any) -> bool:
        return value is self._defaults[name] or (
            name in self._operands and hostdata.is_number(value)
        )

    def _explain_mismatch(self, inputs: Sequence[Any], params: dict[str, Any]) -> None:
        """Python's own binding words the error well, but is too slow for every call."""
        try:
            self.__signature__.bind(*inputs, **params)
        except TypeError as error:
            takes = ", ".join((*self.inputs, *self.params))
            raise ArgumentError(f"{error}; it takes {takes}") from None


def named_for_xp(name: str, error: Error) -> Error:
    """As `named`, with NumPy's names for dtypes, and without that of a function that `name` ran."""
    # It is of an earlier command that `name` waited for, and quotes that one's WGSL.
    if isinstance(error, ShaderError):
        return named(name, error)
    inner, _, problem = str(error).partition(": ")
    message = problem if problem and inner.isidentifier() else str(error)
    return named(name, type(error)(with_numpy_names(message)))


def _key_of(declaration: Callable[..., Any], listed: bool) -> str:
    return declaration.__name__ if listed else f"_{declaration.__name__}"


def builtin(
    planner: Planner,
    *shaders: str,
    inputs: int = 1,
    aliases: Sequence[str] = (),
    convert: _Convert | None = None,
    listed: bool = True,
    refills: bool = False,
) -> Callable[[Callable[Signature, Result]], Builtin[Signature, Result]]:
    """Makes a kernel of a declaration, whose first `inputs` parameters are buffers.

    Those annotated `Input` or `Operand` are checked here; the planner checks all others.
    `convert` is applied to each argument first, to turn objects such as a `Lut` into tables.
    As a mapping it has one for each parameter that it names, which can keep an array on the host.
    One that is not `listed` serves `wgrt.xp` alone, and has an underscore before its key.
    With `refills` its only numbers are operands, so new ones need no plan.
    """

    def define(declaration: Callable[Signature, Result]) -> Builtin[Signature, Result]:
        kernel = Builtin(declaration, planner, shaders, inputs, convert, listed, refills)
        for name in (_key_of(declaration, listed), *aliases):
            registry.builtins[name] = kernel
        return kernel

    return define
