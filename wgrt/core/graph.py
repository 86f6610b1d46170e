"""The steps of a pipeline as a graph, for people to look at."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """`dependencies` are the indexes of the earlier steps that this one must follow."""

    index: int
    name: str
    dependencies: tuple[int, ...]


def steps_of(
    uses: Iterable[tuple[str, Iterable[Hashable], Iterable[Hashable]]],
) -> tuple[Step, ...]:
    """From each step's name, the memory that it reads, and the memory that it writes."""
    writers: dict[Hashable, int] = {}
    readers: dict[Hashable, list[int]] = {}
    steps = []
    for index, (name, reads, writes) in enumerate(uses):
        earlier = set()
        for memory in reads:
            earlier.add(writers.get(memory, index))
            readers.setdefault(memory, []).append(index)
        for memory in writes:
            earlier.update([writers.get(memory, index), *readers.pop(memory, ())])
            writers[memory] = index
        steps.append(Step(index, name, tuple(sorted(earlier - {index}))))
    return tuple(steps)


def to_dot(name: str, steps: Sequence[Step]) -> str:
    def quote(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    nodes = [f"  step{step.index} [label={quote(step.name)}];" for step in steps]
    edges = [f"  step{old} -> step{step.index};" for step in steps for old in step.dependencies]
    return "\n".join([f"digraph {quote(name)} {{", "  node [shape=box];", *nodes, *edges, "}\n"])
