"""Which differences between two surfaces would break a program written for the older one."""

from typing import NamedTuple


class _Parameter(NamedTuple):
    name: str
    kind: str
    default: str | None

    @property
    def takes_position(self):
        return self.kind in ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")

    @property
    def takes_keyword(self):
        return self.kind in ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD")

    @property
    def is_variadic(self):
        return self.kind.startswith("VAR_")


def breaks(released, current):
    """One line for each break."""
    lines = []
    for name, facts in released.items():
        if name not in current:
            lines.append(f"{name} is gone")
            continue
        for fact, old in facts.items():
            if fact in current[name]:
                problems = _fact_breaks(fact, old, current[name][fact])
            else:
                problems = [f"is another kind of thing, without {fact!r}"]
            lines += [f"{name} {problem}" for problem in problems]
    return lines


def _fact_breaks(fact, old, new):
    match fact:
        case "parameters":
            return _signature_breaks([_Parameter(*p) for p in old], [_Parameter(*p) for p in new])
        case "bases" | "holds":
            return [f"has lost {each}" for each in old if each not in new]
        case "requires":
            return [f"now requires {each}" for each in new if each not in old]
        case _:
            return [] if old == new else [f"has {fact} {new}, not {old}"]


def _signature_breaks(old, new):
    by_position = [each for each in new if each.takes_position]
    by_keyword = {each.name: each for each in new if each.takes_keyword}
    successors = set()
    for position, before in enumerate(old):
        if before.is_variadic:
            if before.kind not in [each.kind for each in new]:
                yield f"no longer takes any number of {before.name}"
            elif before.kind == "VAR_POSITIONAL" and len(by_position) != position:
                yield f"takes {before.name} from another position"
            continue
        if before.takes_position:
            after = by_position[position] if position < len(by_position) else None
        else:
            after = by_keyword.get(before.name)
        if after is None or (before.takes_keyword and after is not by_keyword.get(before.name)):
            yield f"no longer takes {before.name} as it did"
        elif before.default not in (None, after.default):
            default = after.default or "(none)"
            yield f"has the default {default} for {before.name}, not {before.default}"
        successors.add(after)
    for each in new:
        if each not in successors and each.default is None and not each.is_variadic:
            yield f"now requires {each.name}"
