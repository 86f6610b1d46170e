"""The parts of the report, in the order in which they run."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Part:
    title: str
    # A function, as "module:name", that gives the part's tasks with the most telling first. It
    # takes the names of those at which the part's earlier processes died.
    tasks: str
    # Of the time that is left when it starts, so that what one part leaves goes to the later ones.
    share: float
    columns: tuple[str, ...]
    legend: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    # Whether it has several tasks under way at once, until one of its processes has died.
    overlaps_tasks: bool = False
    # Whether it must not see the winners of tuning, even on a second turn.
    is_untuned: bool = False


MACHINE = Part("Adapters", "wgrt.report.machine:tasks", 0.5, ("what", "value"))
COMPILING = Part(
    "Compile times",
    "wgrt.report.benchmarks:first_calls",
    0.1,
    ("work", "first call, ms", "second call, ms", "shaders"),
    "Untuned, in a new process, with checked results. A first call traces, plans and compiles. "
    "Mesa's and NVIDIA's shader caches are asked to stay off; another driver's may be warm.",
    {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"},
    is_untuned=True,
)
TUNING = Part(
    "Tuning",
    "wgrt.report.contests:tasks",
    0.25,
    ("work", "choice", "winner", "ms, the default first"),
    "A variant must agree with the default's result. Each benchmark uses the winners that were "
    "known when it ran. They are not kept afterwards; `wgrt tune` keeps them.",
)
BENCHMARKS = Part(
    "Benchmarks",
    "wgrt.report.benchmarks:beside_peer",
    0.45,
    (
        "work",
        "peer",
        "wgrt alone",
        "peer alone",
        "ratio",
        "wgrt queued",
        "peer queued",
        "ratio",
        "rate",
        "rounds",
    ),
    "Median milliseconds for one call. A ratio above 1 means that wgrt is faster. *Alone* waits "
    "for the device after every call, and *queued* after a run of them; the rate is wgrt's, "
    "queued. The two libraries run in turn, and both are checked against NumPy before and after. "
    "Tensors are f32 and stay on the device. The frame goes from array to array: queued, through "
    "`imap(read=True)` in wgrt, and one after another in the peer. PyTorch blurs it by depthwise "
    "convolutions, which are slow on its CPU back end.",
    # OpenBLAS's threads would otherwise spin on, in the time of whichever library is next.
    {"OPENBLAS_THREAD_TIMEOUT": "4"},
)
SELF_TEST = Part(
    "Self-test",
    "wgrt.report.selftest:tasks",
    1.0,
    ("kernel", "cases reached", "runs", "failed"),
    "Each case runs in each of its variants, and is compared with NumPy.",
    overlaps_tasks=True,
)

PARTS = (MACHINE, COMPILING, TUNING, BENCHMARKS, SELF_TEST)
