"""The names of `wgrt.xp`, and those that it lacks."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

from wgrt import xp
from wgrt.xp import missing

pytestmark = pytest.mark.one_driver
FUNCTIONS = {
    name: getattr(xp, name) for name in xp.__all__ if inspect.isfunction(getattr(xp, name))
}
EXTENSIONS = {name: getattr(part, name) for part in (xp.fft, xp.linalg) for name in part.__all__}
ADDITIONS = {"pad", "bincount", "histogram", "top_k", "add_at", "diag", "median"}


def test_it_has_the_standard_s_functions_and_the_additions():
    standard = FUNCTIONS.keys() - ADDITIONS - {"__array_namespace_info__"}
    # NumPy 2 follows the standard, in part only since 2.1.
    assert len(standard) == 135 and standard <= set(dir(np)) and FUNCTIONS.keys() >= ADDITIONS


def test_the_extensions_have_numpy_s_names_or_say_that_they_do_not():
    assert set(xp.fft.__all__) == set(np.fft.__all__)
    assert len(xp.linalg.__all__) == 26 and set(xp.linalg.__all__) < set(np.linalg.__all__)
    for name in set(np.linalg.__all__) - set(xp.linalg.__all__):
        with pytest.raises(AttributeError, match=f"no attribute '{name}', which NumPy has; use"):
            getattr(xp.linalg, name)


@pytest.mark.parametrize("name", FUNCTIONS | EXTENSIONS)
def test_a_function_has_its_name_a_docstring_and_a_typed_signature(name):
    function = (FUNCTIONS | EXTENSIONS)[name]
    signature = inspect.signature(function)
    assert function.__name__ == name and function.__doc__
    assert signature.return_annotation is not signature.empty
    assert all(
        each.annotation is not each.empty and each.kind is not each.VAR_KEYWORD
        for each in signature.parameters.values()
    )


def test_each_name_of_numpy_s_is_exported_or_said_to_be_missing():
    for name in dir(np):
        if name not in xp.__all__ and not name.startswith("_"):
            with pytest.raises(
                AttributeError, match=f"no attribute '{name}', which NumPy has; use"
            ):
                getattr(xp, name)
    with pytest.raises(AttributeError, match=r"'wgrt.xp' has no attribute 'nothing'$"):
        xp.nothing  # noqa: B018


def test_the_advice_names_only_what_exists():
    advice = Path(missing.__file__).read_text("utf-8")
    assert set(re.findall(r"(?<!wgrt\.)\bxp\.(\w+)", advice)) <= set(xp.__all__)
    assert set(re.findall(r"\bx\.(\w+)", advice)) <= set(dir(xp.Array))
