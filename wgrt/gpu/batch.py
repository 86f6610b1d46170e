"""One command buffer, with all that is known about it until it has run."""

from collections import defaultdict
from collections.abc import Callable

from wgrt.gpu import pacing
from wgrt.gpu.backend import Observer
from wgrt.gpu.encoder import Encoder
from wgrt.gpu.pool import Storage
from wgrt.gpu.receipts import Receipt
from wgrt.gpu.timestamps import Timestamps
from wgrt.spec import Array


class Batch:
    __slots__ = (
        "_is_estimated",
        "downloads",
        "encoder",
        "index",
        "number",
        "on_timed",
        "receipt",
        "seconds",
        "shares",
        "staging",
        "started",
        "timestamps",
        "trials",
        "written",
    )

    def __init__(self, number: int, encoder: Encoder) -> None:
        self.number, self.encoder = number, encoder
        # Command buffers that do nothing, and are submitted only to be freed.
        self.trials: list[int] = []
        # (staging, bytes to skip in it, where they go, who is told)
        self.downloads: list[tuple[Storage, int, Array, Observer | None]] = []
        self.staging: list[Storage] = []
        self.written = 0
        self.timestamps: Timestamps | None = None
        # Its estimated GPU time, and each rate's part in that.
        self.seconds = 0.0
        self.shares: defaultdict[pacing.Rate, float] = defaultdict(float)
        self._is_estimated = True
        # Once it is submitted: when, wgpu's index for it, and on Metal how to know its end.
        self.started, self.index = 0.0, 0
        self.receipt: Receipt | None = None
        self.on_timed: Callable[[float], None] | None = None

    def fill(self) -> None:
        """Makes it look so long that it takes no more, and runs before more is recorded."""
        self.seconds = max(self.seconds, pacing.CUT_SECONDS)
        self._is_estimated = False

    def learn(self, previous_end: float, end: float) -> None:
        """The times are those at which the batch before it, and it, were seen to have run."""
        longest, shortest = end - self.started, end - max(self.started, previous_end)
        if self.on_timed is not None:
            self.on_timed(longest)
        if self.shares and self._is_estimated:
            pacing.learn(self.shares, self.seconds, min(max(self.seconds, shortest), longest))
