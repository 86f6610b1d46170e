"""No released name, signature, flag or route breaks. Additions are free."""

import json
from pathlib import Path

import pytest
from released import surface
from released.compatibility import breaks

ROOT = Path(__file__).parents[1]
RECORDS = sorted(ROOT.glob("tests/released/*/surface.json"))


def test_what_was_released_still_holds():
    assert RECORDS
    current = surface.describe(ROOT / "demos")
    for record in RECORDS:
        lines = breaks(json.loads(record.read_bytes()), current)
        assert not lines, "\n".join([f"since {record.parent.name}:", *lines])


def signature_breaks(old, new):
    released, current = (
        {"f": surface.describe_callable(eval(f"lambda {p}: 0"))} for p in (old, new)
    )
    return breaks(released, current)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a", "a, b=1, *, c=2"),
        ("a", "a=1"),
        ("a, /", "b"),
        ("*, a, b=1", "b=1, *, a"),
        ("a, *rest, **more", "a, *others, b=1, **options"),
    ],
)
def test_a_wider_signature_is_no_break(old, new):
    assert signature_breaks(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("a", "b", "no longer takes a"),
        ("a, b", "b, a", "no longer takes a"),
        ("a", "a, /", "no longer takes a"),
        ("a", "*, a", "no longer takes a"),
        ("a, b=1", "a, c=0, b=1", "no longer takes b"),
        ("*, a=1", "", "no longer takes a"),
        ("a=1", "a=2", "default 2 for a"),
        ("a=None", "a", "default (none) for a"),
        ("a", "a, *, b", "now requires b"),
        ("*rest", "a=1, *rest", "from another position"),
        ("**more", "a=1", "any number of more"),
    ],
)
def test_a_narrower_signature_is_a_break(old, new, problem):
    assert problem in signature_breaks(old, new)[0]


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ({}, {"x": {}}),
        ({"x": {}}, {"x": {"is_attribute": True}}),
        ({"x": {"bases": ["Error"]}}, {"x": {"bases": ["Error", "ValueError"]}}),
        ({"x": {"holds": ["GET"]}}, {"x": {"holds": ["GET", "POST"]}}),
        ({"x": {"requires": ["--output"]}}, {"x": {"requires": []}}),
    ],
)
def test_a_surface_may_only_widen(narrow, wide):
    assert breaks(narrow, wide) == [] and len(breaks(wide, narrow)) == 1
