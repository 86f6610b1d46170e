"""Finds what a shader's running time can depend on, from the names that steer its loops.

It follows names from statement to statement in any order, so it errs towards finding too much.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from wgrt.language.declarations import Declaration, Module
from wgrt.language.tokens import LOOPS, is_name

_EXITS = {"break", "continue", "return"}
_KEYWORDS = {"let", "var", "function", "const", "if", "else", "switch", *LOOPS, *_EXITS}
# A name, and the function that it is local to, if any.
_Name = tuple[str, str]


def steering_names(module: Module, used: Collection[str]) -> frozenset[str]:
    """The top-level names and the members that can change how long the `used` functions loop.

    A member's name starts with its dot.
    """
    return frozenset(name for name, function in _steering(module, used) if not function)


def is_steered_by_arguments(module: Module, called: Collection[str]) -> bool:
    steering = _steering(module, module.reachable(called))
    functions = map(module.declarations.__getitem__, called)
    return any((each.name, f.name) in steering for f in functions for each in f.members)


def _steering(module: Module, used: Collection[str]) -> set[_Name]:
    flow = _Flow(module)
    for name in used:
        if module.declarations[name].keyword == "fn":
            flow.add_function(module.declarations[name])
    pending, reached = list(flow.steering), set(flow.steering)
    while pending:
        new = flow.sources[pending.pop()] - reached
        reached |= new
        pending += new
    return reached


class _Flow:
    def __init__(self, module: Module) -> None:
        self._module, self._texts = module, module.tokens.texts
        self.sources: defaultdict[_Name, set[_Name]] = defaultdict(set)
        self.steering: set[_Name] = set()

    def add_function(self, function: Declaration) -> None:
        texts, own = self._texts, set(function.local_names)
        indexes = range(self._module.tokens.partners[function.stop - 1] + 1, function.stop)
        # Each open block is a node, whose sources are the conditions under which it runs.
        blocks: list[_Name] = [("{", function.name)]
        closed = blocks[0]
        for piece in self._pieces(indexes):
            node = (str(piece.start), function.name)
            names = {
                at: ("." * (texts[at - 1] == ".") + texts[at], function.name if at in own else "")
                for at in piece
                # An array's length, or a texture's size, is not among its contents.
                if is_name(texts[at])
                and texts[at] not in _KEYWORDS
                and texts[at - 3 : at] != ["arrayLength", "(", "&"]
                and texts[at - 2 : at] != ["textureDimensions", "("]
            }
            self.sources[node] |= {*names.values(), blocks[-1]}
            if texts[piece.start] == "else":
                self.sources[node].add(closed)
            self.sources[function.name, ""].add(node)
            for target in self._targets(piece, names):
                self.sources[target].add(node)
            words = {texts[at] for at in piece}
            # What decides whether all of the piece runs.
            condition = blocks[-1] if words.isdisjoint(("&&", "||")) else node
            for at in names:
                self._add_call(at, names, condition)
            if not words.isdisjoint(_EXITS):
                # What follows runs only if this does not.
                self.sources[blocks[0]].add(blocks[-1])
            if not words.isdisjoint(LOOPS) or {"break", "if"} <= words:
                self.steering.add(node)
            if texts[piece[-1]] == "{":
                blocks.append(node)
            elif texts[piece[-1]] == "}":
                closed = blocks.pop()

    def _pieces(self, indexes: range) -> Iterator[range]:
        """Statements, and the heads and ends of blocks."""
        start = indexes.start
        while start < indexes.stop:
            outermost = self._module.tokens.outermost(start, indexes.stop)
            stop = next(at for at in outermost if self._texts[at] in (";", "{", "}")) + 1
            yield range(start, stop)
            start = stop

    def _targets(self, piece: range, names: dict[int, _Name]) -> Iterator[_Name]:
        """What a piece may change: a statement's first name, and whatever it points to."""
        texts = self._texts
        if names and texts[piece[-1]] == ";" and texts[piece.start] not in _EXITS:
            first = next(iter(names))
            if texts[first + 1] != "(":
                yield names[first]
        for at, name in names.items():
            if texts[at - 1] == "&" and texts[at - 2] in ("(", ",", "="):
                yield name

    def _add_call(self, call: int, names: dict[int, _Name], condition: _Name) -> None:
        tokens, called = self._module.tokens, self._module.declarations.get(self._texts[call])
        if called is None or called.keyword != "fn" or self._texts[call + 1] != "(":
            return
        self.sources["{", called.name].add(condition)
        start, closing = call + 2, tokens.partners[call + 1]
        stops = [at for at in tokens.outermost(start, closing) if self._texts[at] == ","]
        # A comma in a template list, or a last one, leaves it unclear which argument is which.
        is_clear = len(stops) + 1 == len(called.members)
        for number, parameter in enumerate(called.members):
            stop = stops[number] if is_clear and number < len(stops) else closing
            argument = (names[at] for at in range(start, stop) if at in names)
            self.sources[parameter.name, called.name].update(argument)
            start = stop if is_clear else start
