"""An expression that may read its pixel's neighbours, with `at(dx, dy)`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wgrt.errors import LimitError
from wgrt.language import constants, loops
from wgrt.language.declarations import Module
from wgrt.language.expressions import Node, parse_list, postorder
from wgrt.language.snippets import Snippet
from wgrt.language.tokens import Tokens

# Drivers inline every call, and each is a load with its own addressing and unpacking.
MAX_CALLS = 64


class PixelSnippet(Snippet):
    """Where `at` is called, the shader must define `wgrt_neighbour`."""

    _provided = "\nfn at(dx: i32, dy: i32) -> vec4f { return wgrt_neighbour(dx, dy); }"

    def __init__(
        self, expression: str, names: Sequence[str], definitions: str, radius: int
    ) -> None:
        super().__init__("expression", expression, names, definitions)
        module, nodes = self._module("f32"), list(postorder(self._root))
        if "p" in module.declarations:
            raise module.tokens.error(module.declarations["p"].at, "'p' is taken; rename it")
        used = module.reachable(self._called)
        self.used_names = {node.text for node in nodes if node.kind == "name"}
        self.loops_follow_data |= "at" in loops.steering_names(module, used)
        # Once all functions are inlined.
        self.calls = _count_calls(module, Counter(n.text for n in nodes if n.kind == "call"))
        sites = [(self._tokens, n.at) for n in nodes if n.text == "at" and n.kind != "member"]
        sites += [(module.tokens, index) for index in _calls_in(module, used)]
        if self.calls > MAX_CALLS:
            problem = f"with functions inlined, the calls of at() are past the limit of {MAX_CALLS}"
            raise sites[0][0].error(sites[0][1], f"{problem}; use a loop", LimitError)
        offsets = [_literal_offsets(tokens, index, radius) for tokens, index in sites]
        self.has_literal_offsets = all(None not in each for each in offsets)
        # How many (rows, columns) away it can read.
        self.reach = (
            max((radius if dy is None else abs(dy) for _, dy in offsets), default=0),
            max((radius if dx is None else abs(dx) for dx, _ in offsets), default=0),
        )
        if not self.calls:
            # Any shader can then take it. Functions that nothing calls may still name `at`.
            self._provided = "\nfn at(dx: i32, dy: i32) -> vec4f { return vec4f(); }"


def _calls_in(module: Module, names: set[str]) -> Iterator[int]:
    texts = module.tokens.texts
    for name in sorted(names):
        mentions = module.declarations[name].mentions
        yield from (index for index in mentions if texts[index : index + 2] == ["at", "("])


def _count_calls(module: Module, called: Counter[str]) -> int:
    counts: Counter[str] = Counter()
    for name in module.order:
        inner = sum(times * counts[other] for other, times in module.uses[name].items())
        counts[name] = 1 if name == "at" else inner
    return sum(times * counts[name] for name, times in called.items())


def _literal_offsets(tokens: Tokens, call: int, radius: int) -> tuple[int | None, int | None]:
    """The arguments of a call of `at`, with None for one that is not an integer's literal."""
    arguments = parse_list(tokens, call + 1, ")")[0] if tokens.texts[call + 1] == "(" else ()
    if len(arguments) != 2:
        raise tokens.error(call, "at() takes two integers: dx to the right, and dy down")
    dx, dy = (_literal(tokens, each) for each in arguments)
    needed = max(abs(dx or 0), abs(dy or 0))
    if needed > radius or not radius:
        hint = f"radius={needed}" if needed and None not in (dx, dy) else "a larger radius"
        raise tokens.error(call, f"this at() needs {hint}, and the kernel has radius={radius}")
    return dx, dy


def _literal(tokens: Tokens, node: Node) -> int | None:
    is_negated = (node.kind, node.text) == ("unary", "-")
    number = node.operands[0] if is_negated else node
    if number.kind != "number":
        return None
    value = constants.fold_constant(tokens, number, [])
    if constants.scalar_name(value) != "i32":
        raise tokens.error(number.at, f"at() takes offsets of type i32, not {number.text}")
    return -int(value) if is_negated else int(value)
