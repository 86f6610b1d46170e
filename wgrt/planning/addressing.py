"""Generates the WGSL that takes an index through views. Their numbers are all uniforms."""

from wgrt.planning.formulas import Views
from wgrt.planning.uniform import Uniform
from wgrt.planning.views import View
from wgrt.spec import Shape


class Addressing:
    def __init__(self, uniform: Uniform) -> None:
        self._uniform = uniform
        self.functions: dict[str, None] = {}
        self._shapes: dict[Shape, str] = {}
        self._views: dict[View, str] = {}

    def address(self, views: Views, index: str, lane: int = 0) -> str:
        """An expression for the address of `index + lane`. In padding it is any number."""
        for view in views:
            index, lane = f"{self._address(view)}({self._positions(view, index, lane)})", 0
        return index

    def is_inside(self, views: Views, index: str, lane: int = 0) -> str:
        tests = []
        for count, view in enumerate(views):
            if view.is_masked:
                own = self.address(views[:count], index, lane), 0 if count else lane
                tests.append(f"{self._mask(view)}({self._positions(view, *own)})")
        return f"({' & '.join(tests) or 'true'})"

    def _positions(self, view: View, index: str, lane: int) -> str:
        """Views of one shape share their divisions, and so do the lanes of a quad in one row."""
        shape = view.shape
        if shape not in self._shapes:
            name = self._shapes[shape] = f"positions{len(self._shapes)}"
            lines: list[str] = []
            positions: list[str] = []
            for n, length in enumerate(reversed(shape[1:])):
                divisor = self._uniform.add(f"{name}_length{n}", length, "Divisor")
                lines.append(f"let rest{n + 1} = quotient(rest{n}, {divisor});")
                positions.insert(0, f"rest{n} - rest{n + 1} * {divisor}.x")
            positions.insert(0, f"rest{len(shape) - 1}")
            self.functions[
                f"fn {name}(rest0: u32, lane: u32) -> array<u32, {len(shape)}> "
                f"{{ {' '.join(lines)} return array({', '.join(positions)} + lane); }}"
            ] = None
        if keeps_quads_in_rows(view):
            return f"{self._shapes[shape]}({index}, {lane}u)"
        return f"{self._shapes[shape]}({index} + {lane}u, 0u)"

    def _name(self, view: View) -> str:
        return self._views.setdefault(view, f"view{len(self._views)}")

    def _address(self, view: View) -> str:
        name = self._name(view)
        terms = [self._uniform.add(f"{name}_offset", view.offset)]
        for n, (_, stride, _) in enumerate(view.axes):
            if stride == 1:
                terms.append(f"at[{n}]")
            elif stride:
                terms.append(f"at[{n}] * {self._uniform.add(f'{name}_stride{n}', stride)}")
        return self._define(f"address_in_{name}", view, "u32", " + ".join(terms))

    def _mask(self, view: View) -> str:
        name, tests = self._name(view), []
        for n, axis in enumerate(view.axes):
            if axis.is_masked:
                first = self._uniform.add(f"{name}_first{n}", axis.inside.start)
                count = self._uniform.add(f"{name}_count{n}", len(axis.inside))
                tests.append(f"(at[{n}] - {first} < {count})")
        return self._define(f"is_in_{name}", view, "bool", " & ".join(tests))

    def _define(self, name: str, view: View, kind: str, value: str) -> str:
        head = f"fn {name}(at: array<u32, {len(view.axes)}>) -> {kind}"
        self.functions[f"{head} {{ return {value}; }}"] = None
        return name


def keeps_quads_in_rows(view: View) -> bool:
    return len(view.axes) == 1 or view.axes[-1].length % 4 == 0


def keeps_quads(views: Views) -> bool:
    """Whether each quad of indexes is a quad of addresses. The last one may run past the end."""
    for view in views:
        *outer, inner = view.axes
        numbers = [view.offset, *(axis.stride for axis in outer)]
        if inner.stride != 1 or not keeps_quads_in_rows(view) or any(n % 4 for n in numbers):
            return False
    return True
