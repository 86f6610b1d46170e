"""Describes the public surface of the wgrt that is imported, as {name: facts}."""

import argparse
import contextlib
import enum
import importlib
import inspect
import sys
from unittest import mock

import numpy as np

import wgrt
import wgrt.cli
import wgrt.image
from released import specimens
from wgrt.core import registry

# Only wgrt makes these, so their constructors are not public.
_NOT_CONSTRUCTED = {"Adapter", "Buffer", "Command"}
_OPERATORS = ("add", "sub", "mul", "truediv", "matmul")
_SPECIAL_METHODS = {
    f"__{name}__"
    for name in (
        *(prefix + operator for operator in _OPERATORS for prefix in ("", "r", "i")),
        *("neg", "abs", "len", "iter", "getitem", "setitem", "array", "float", "int", "call"),
        *("enter", "exit", "aenter", "aexit", "await", "aiter", "anext"),
    )
}


def describe(demos):
    """`demos` is the folder that holds the service."""
    return _exports() | _members() | _kernel_names() | _wgrt_command() | _service(demos)


def describe_callable(function):
    parameters = [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]
    return {"is_async": inspect.iscoroutinefunction(function), "parameters": parameters}


def _exports():
    surface = {"wgrt.__version__": {}}
    for module in (wgrt, wgrt.ops, wgrt.image):
        for name in module.__all__:
            surface[f"{module.__name__}.{name}"] = _describe_export(name, getattr(module, name))
    return surface


def _describe_export(name, value):
    if isinstance(value, tuple):
        return {"holds": sorted(value)}
    if isinstance(value, enum.EnumType):
        return {"holds": [f"{member.name}={member.value}" for member in value]}
    facts = {}
    if inspect.isclass(value):
        public_bases = (
            base.__name__
            for base in value.__mro__[1:-1]
            if base.__module__ == "builtins" or base.__name__ in wgrt.__all__
        )
        facts["bases"] = sorted(public_bases)
        if issubclass(value, BaseException) or name in _NOT_CONSTRUCTED:
            return facts
    return facts | (describe_callable(value) if callable(value) else {})


def _live_objects():
    """One of each thing that public calls return. Instances also show what `__init__` sets."""
    device, stream = wgrt.device(), wgrt.Stream()
    with wgrt.profile() as report:
        buffer = specimens.halve_and_add(np.zeros(4, np.float32), 1.0)
    command = wgrt.submit("neg", buffer)
    command.result()
    return {
        "adapter": device.adapter,
        "buffer": buffer,
        "buffer.map()": buffer.map(),
        "built-in kernel": wgrt.ops.add,
        "command": command,
        "custom kernel": wgrt.Kernel(specimens.SCALE),
        "device": device,
        "device.memory()": device.memory(),
        "device.stats()": device.stats(),
        "elementwise kernel": wgrt.elementwise("x"),
        "imap()": wgrt.imap("neg", []),
        "lut": wgrt.Lut([[0, 0, 0], [1, 1, 1]]),
        "metadata": wgrt.image.Metadata(),
        "photo": wgrt.image.Photo(np.zeros((1, 1), np.uint8)),
        "pipeline": wgrt.Pipeline(),
        "pipeline.steps[0]": specimens.halve_and_add.steps[0],
        "profile()": report,
        "profile().records[0]": report.records[0],
        "reduction kernel": wgrt.reduction("x", "a + b", 0),
        "spec": wgrt.Spec((1,)),
        "stream": stream,
        "stream.record()": stream.record(),
        "stream.synchronize()": stream.synchronize(),
        "traced pipeline": specimens.halve_and_add,
        # Tuning takes a minute, so this one is made by hand.
        "tune()[0]": _blank_dataclass(wgrt.tuning.Trial),
    }


def _blank_dataclass(cls):
    return cls(**dict.fromkeys(inspect.signature(cls).parameters))


def _members():
    surface = {}
    for label, instance in _live_objects().items():
        for name in dir(instance):
            if name in _SPECIAL_METHODS:
                # Python passes their arguments, except to a call.
                is_call = name == "__call__"
                surface[f"{label}.{name}"] = describe_callable(instance.__call__) if is_call else {}
            elif not name.startswith("_"):
                member = getattr(instance, name)
                is_method = inspect.isroutine(member)
                facts = describe_callable(member) if is_method else {"is_attribute": True}
                surface[f"{label}.{name}"] = facts
    return surface


def _kernel_names():
    return {
        f"wgrt.lookup({name!r})": {"gives": wgrt.lookup(name).name}
        for name in registry.builtins
        if not name.startswith("_")
    }


def _parser_of(main):
    """The parser that `main` builds, caught as it is about to be used."""
    spy = mock.patch.object(
        argparse.ArgumentParser, "parse_args", autospec=True, side_effect=SystemExit
    )
    with spy as parse_args, contextlib.suppress(SystemExit):
        main()
    return parse_args.call_args.args[0]


def _describe_command(command, parser):
    surface, required, positions = {}, [], 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                surface |= _describe_command(f"{command} {name}", subparser)
            continue
        positions += not action.option_strings
        names = action.option_strings or [f"(argument {positions})"]
        for name in names:
            surface[f"{command} {name}"] = {"values": action.nargs, "default": repr(action.default)}
        # Before Python 3.12, argparse calls a list that may be empty required.
        if action.required and action.nargs != "*":
            required.append(names[-1])
    return {command: {"requires": required}, **surface}


def _wgrt_command():
    return _describe_command("wgrt", _parser_of(wgrt.cli.main))


def _service(demos):
    with (
        mock.patch("sys.path", [str(demos), *sys.path]),
        mock.patch("sys.argv", ["service.py"]),
        mock.patch("PIL.Image.MAX_IMAGE_PIXELS"),
        mock.patch("hypercorn.trio.serve") as serve,
    ):
        service = importlib.import_module("service")
        surface = _describe_command("service.py", _parser_of(service.main))
        service.main()
    for route in serve.call_args.args[0].routes:
        surface[f"service route {route.path}"] = {"holds": sorted(route.methods)}
    return surface | {f"service route /filter?{name}": {} for name in service.SYNTAX}
