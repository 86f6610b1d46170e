"""Launches that differ only in their params share the work of completing their shader."""

from dataclasses import fields
from operator import attrgetter

import numpy as np
import pytest

import wgrt
from wgrt.plan import Dispatch
from wgrt.planning import prelude
from wgrt.planning.relaunches import Relaunches
from wgrt.xp import linalg

pytestmark = pytest.mark.one_driver


def test_a_relaunch_is_the_dispatch_that_it_would_be_alone(monkeypatch):
    pairs, completed, complete, relaunch = [], [], prelude.dispatch, Relaunches.dispatch

    def both(self, launch):
        pairs.append((relaunch(self, launch), complete(launch, self._target)))
        return pairs[-1][0]

    monkeypatch.setattr(prelude, "dispatch", lambda *call: completed.append(1) or complete(*call))
    monkeypatch.setattr(Relaunches, "dispatch", both)
    wgrt.Pipeline().add(
        wgrt.pipeline(lambda x: linalg.svdvals(x)), wgrt.zeros((71, 71), np.float32)
    )
    assert len(completed) < 20 and len(pairs) > 4 * 70
    contents = attrgetter(*[field.name for field in fields(Dispatch) if field.init])
    for step, alone in pairs:
        assert contents(step) == contents(alone)
