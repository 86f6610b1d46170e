import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from support import held

import wgrt
from wgrt import ops
from wgrt.core import registry
from wgrt.core.builtin import Input, builtin

X = np.arange(4, dtype=np.float32)


def filling(value, name="fill_with"):
    source = f"""
    @group(0) @binding(0) var<storage, read_write> y: array<f32, 4>;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) at: u32) {{
      y[at] = {value};
    }}"""
    return wgrt.Kernel(source, name=name)


@pytest.fixture(autouse=True)
def _no_custom_names():
    wgrt.clear_registry()
    yield
    wgrt.clear_registry()


def test_a_kernel_is_found_by_name_once_registered():
    kernel, before = filling(1), wgrt.kernels()
    assert "fill_with" not in before
    assert wgrt.register(kernel) is kernel is wgrt.lookup("fill_with")
    assert wgrt.kernels() == sorted([*before, "fill_with"])
    assert wgrt.submit("fill_with").result().numpy().tolist() == [1] * 4


def test_a_kernel_may_have_several_names():
    kernel = wgrt.register(wgrt.register(filling(1), "one"), name="uno")
    wgrt.unregister("one")
    assert wgrt.lookup("uno") is kernel and kernel.name == "fill_with"
    assert {"one", "fill_with"}.isdisjoint(wgrt.kernels())


def test_replacing_or_removing_a_name_leaves_queued_work_alone():
    with held():
        wgrt.register(filling(1))
        first = wgrt.submit("fill_with")
        wgrt.register(filling(2))
        second = wgrt.submit("fill_with")
        wgrt.unregister("fill_with")
    assert [first.result().numpy()[0], second.result().numpy()[0]] == [1, 2]
    with pytest.raises(wgrt.UnknownKernelError):
        wgrt.submit("fill_with")


def test_built_ins_cannot_be_replaced_or_removed():
    before = wgrt.kernels()
    with pytest.raises(wgrt.ArgumentError, match="'add' is a built-in"):
        wgrt.register(filling(1, name="add"))
    with pytest.raises(wgrt.ArgumentError, match="'add' is a built-in"):
        wgrt.unregister("add")
    wgrt.register(ops.add, "plus")
    assert wgrt.submit("plus", X, X).result().numpy().tolist() == [0, 2, 4, 6]
    wgrt.clear_registry()
    assert wgrt.kernels() == before
    assert wgrt.lookup("add") is wgrt.lookup("elementwise_add") is ops.add


def test_every_built_in_is_a_described_kernel():
    for name in wgrt.kernels():
        kernel = wgrt.lookup(name)
        assert isinstance(kernel, wgrt.Kernel) and kernel is getattr(ops, kernel.name)
        assert kernel.inputs and "fn " in kernel.source


def test_an_unknown_name_suggests_near_ones():
    wgrt.register(filling(1))
    with pytest.raises(wgrt.UnknownKernelError, match="did you mean 'fill_with'"):
        wgrt.lookup("fill_wiht")
    with pytest.raises(wgrt.UnknownKernelError, match=r"see wgrt\.kernels"):
        wgrt.unregister("qqqq")


@pytest.mark.parametrize(
    "call",
    [
        lambda: wgrt.register("add"),
        lambda: wgrt.register(filling(1), ""),
        lambda: wgrt.register(filling(1), 3),
        lambda: wgrt.lookup(None),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(wgrt.ArgumentError):
        call()


@pytest.fixture
def newer(monkeypatch):
    """A built-in that the first release did not have."""
    monkeypatch.setattr(registry, "builtins", registry.builtins.copy())

    @builtin(lambda builder, x: x)
    def newer(x: Input, *, out=None): ...

    return newer


def test_a_newer_built_in_gives_way_to_a_users_kernel(newer):
    assert wgrt.lookup("newer") is newer
    mine = wgrt.register(filling(1, name="newer"))
    assert wgrt.lookup("newer") is mine and wgrt.kernels().count("newer") == 1
    assert wgrt.submit("newer").result().numpy().tolist() == [1] * 4
    assert pickle.loads(pickle.dumps(newer)) is newer
    assert newer(X).numpy().tolist() == X.tolist()
    wgrt.unregister("newer")
    assert wgrt.lookup("newer") is newer and wgrt.kernels().count("newer") == 1
    with pytest.raises(wgrt.ArgumentError, match="'newer' is a built-in"):
        wgrt.unregister("newer")


def test_a_pickle_of_a_built_in_that_this_version_lacks_says_so(newer):
    data = pickle.dumps(newer)
    del registry.builtins["newer"]
    with pytest.raises(wgrt.UnknownKernelError, match="no built-in kernel 'newer'"):
        pickle.loads(data)


def test_every_name_of_the_first_release_stays_refused():
    surface = (Path(__file__).parent / "released/0.1.0/surface.json").read_text("utf-8")
    names = re.findall(r"wgrt\.lookup\('(\w+)'\)", surface)
    assert "add" in names
    for name in names:
        with pytest.raises(wgrt.ArgumentError, match="is a built-in"):
            wgrt.register(ops.neg, name)
