import dataclasses
import json
import sys

import numpy as np
import pytest

import wgrt
from wgrt import cli, tuning
from wgrt.checks import table
from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.runtime import tuned

SMALL = [Call("add", [Random((5000,)), Random((5000,))])]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("WGRT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(table, "WORKLOADS", SMALL)


def choice(device):
    return device._engine.target.chooser("elementwise", "8192", ["run", "coalesced"])


async def test_winners_are_used_at_once_and_by_later_devices(fresh_device):
    (wgrt.zeros(5000) + 1).numpy()
    assert choice(fresh_device) is None and not tuned.path(fresh_device.adapter).exists()
    (trial,) = await wgrt.tune()
    assert set(trial.seconds) == {"run", "coalesced"} and not trial.wrong
    with wgrt.Device() as later:
        assert choice(later) == choice(fresh_device) == trial.winner
    assert tuned.load(dataclasses.replace(fresh_device.adapter, driver="newer")) == {}


def test_a_variant_that_disagrees_never_wins(fresh_device, monkeypatch, capsys):
    monkeypatch.setattr(tuning, "_agree", lambda result, reference: False)
    assert cli.main(["tune"]) == 1
    assert "gave another result" in capsys.readouterr().out


def test_agreement_allows_rounding_and_no_more():
    values = np.array([1, -100, np.nan], np.float32)
    assert tuning._agree(values * np.float32(1.000001), values)
    assert not tuning._agree(values + np.float32(0.5), values)
    assert not tuning._agree(np.array([0], np.uint8), np.array([255], np.uint8))


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: b"\xff{",
        lambda stored: b"[]",
        lambda stored: b"[" * 100_000,
        lambda stored: json.dumps({**stored, "shaders": "older"}).encode(),
        lambda stored: json.dumps({**stored, "winners": 5}).encode(),
        lambda stored: json.dumps({**stored, "winners": {"elementwise 8192": "gone"}}).encode(),
    ],
)
def test_a_damaged_cache_is_harmless(damage):
    path = tuned.save(wgrt.device().adapter, {"elementwise 8192": "coalesced"})
    path.write_bytes(damage(json.loads(path.read_text())))
    with wgrt.Device() as device:
        assert choice(device) in (None, "gone")
        assert ((wgrt.zeros(5000) + 1).numpy() == 1).all()


async def test_an_unwritable_cache_is_harmless(fresh_device, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    (trial,) = await wgrt.tune()
    assert choice(fresh_device) == trial.winner


def test_selftest_passes_and_prints_a_report(capsys):
    assert cli.main(["selftest", "relu"]) == 0
    output = capsys.readouterr().out
    assert "0 of " in output and f"adapter: {wgrt.device().adapter}" in output


def test_selftest_finds_a_wrong_answer(monkeypatch, capsys):
    wrong = Case("neg", [Random((4,))], reference=lambda x: Expected(x, x.dtype))
    monkeypatch.setattr(table, "CASES", [wrong])
    assert cli.main(["selftest"]) == 1
    assert "2 of 2 runs failed\nneg(f32[4]) [default]: 4 wrong" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is for Linux")
def test_the_cache_is_in_the_users_cache_folder_unless_another_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    adapter = wgrt.device().adapter
    assert tuned.path(adapter).parent == tmp_path / "cache"
    monkeypatch.delenv("WGRT_CACHE_DIR")
    assert tuned.path(adapter).parent == tmp_path / "user" / "wgrt"
