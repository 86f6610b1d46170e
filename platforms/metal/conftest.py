import sys
from contextlib import closing
from pathlib import Path

import pytest

from .cpu import Cpu
from .naga import Naga
from .type_checker import TypeChecker

# The checks of the arithmetic import one another, as they do when pytest runs their own folder.
sys.path.append(str(Path(__file__).parents[2] / "tests"))


@pytest.fixture(scope="session")
def naga():
    with closing(Naga()) as naga:
        yield naga


@pytest.fixture(scope="session")
def type_checker(naga, tmp_path_factory):
    return TypeChecker(naga, tmp_path_factory.mktemp("types"))


@pytest.fixture(scope="session")
def cpu(naga, tmp_path_factory):
    return Cpu(naga, tmp_path_factory.mktemp("cpu"))
