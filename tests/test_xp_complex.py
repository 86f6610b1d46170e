"""The complex functions that are several steps, and how those are cut into shaders."""

import numpy as np
import pytest
from test_wgsl_complex_functions import check_function

import wgrt
from wgrt import xp
from wgrt.dtypes import C128
from wgrt.ops.elementwise.complex_stages import STAGED
from wgrt.planning.costs import MAX_SIZE
from wgrt.planning.formulas import scalar, steps_in
from wgrt.planning.library import ALL_IN_SOFTWARE
from wgrt.wgsl.loader import inlined_size

pytestmark = pytest.mark.one_driver
Z = np.array([0.5 + 0.25j, -2 + 0j, 3e-9 - 40j])


@pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")
@pytest.mark.parametrize("name", ["sin", "cos", "tan", "asinh", "acosh", "atan", "log2", "log10"])
def test_a_function_that_is_made_of_another_is_as_right(name):
    check_function(name, lambda z: np.asarray(getattr(xp, name)(xp.asarray(z))), "C64", None)


def test_every_stage_in_software_is_small_enough_for_fxc():
    z = scalar(0, C128)
    formulas = [form(z, z) if name == "pow" else form(z) for name, form in STAGED.items()]
    stages = {step.code.expression for formula in formulas for step in steps_in(formula)}
    stages |= {f"{name}_C128(z)" for name in ("mul", "mul_add", "div", "abs", "sign", "sqrt")}
    assert not [stage for stage in stages if inlined_size(ALL_IN_SOFTWARE, stage) > MAX_SIZE]


def test_a_small_step_before_the_stages_does_not_join_them():
    with wgrt.Device(baseline=True) as device, device.use():
        # It starts by exchanging the parts.
        asinh = wgrt.pipeline(lambda z: xp.asinh(z))
        np.testing.assert_allclose(asinh(xp.asarray(Z)), np.arcsinh(Z), rtol=1e-14)
        assert len(asinh.steps) >= 4


def test_with_native_f64_the_stages_fuse():
    if not wgrt.device()._engine.target.native_f64:
        pytest.skip("needs native f64")
    sinh = wgrt.pipeline(lambda z: xp.sinh(z))
    np.testing.assert_allclose(sinh(xp.asarray(Z)), np.sinh(Z), rtol=1e-14)
    assert len(sinh.steps) == 1


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_the_usual_exponents_are_exact(dtype):
    z = xp.asarray(np.array([1 + 1j, -4, 2j], dtype))
    for count in (0, 1, 2, 3, 8, 11, -1):
        assert (z**count).tolist() == [each**count for each in z.tolist()]
    assert (z[1:] ** 0.5).tolist() == [2j, 1 + 1j]


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_tanh_at_infinity_has_the_zeros_of_c_in_ops_and_of_the_standard_in_xp(dtype):
    z = np.array([complex(np.inf, y) for y in (1, 2, -1, -2)], dtype)
    assert np.signbit(wgrt.ops.tanh(z).numpy().imag).tolist() == [False, True, True, False]
    assert np.signbit(np.asarray(xp.tanh(z)).imag).tolist() == [False, False, True, True]
