"""A program pays at start-up only for what it uses."""

import pytest
from support import run_script

pytestmark = pytest.mark.one_driver


def test_a_first_result_loads_no_image_library_and_no_tool():
    result = run_script("""
        import sys
        assert "wgpu" not in sys.modules
        assert ((wgrt.zeros(4) + 1).numpy() == 1).all()
        unused = "PIL imagecodecs tifffile tqdm torch numpy.random statistics".split()
        unused += [f"wgrt.{name}" for name in "image checks cli report xp lut.cube_file".split()]
        unused += [f"wgrt.ops.elementwise.{name}" for name in ("powers", "complex_forms")]
        print([name for name in unused if name in sys.modules])

        assert wgrt.image.read_image and not hasattr(wgrt, "imagine")
    """)
    assert (result.stdout, result.stderr) == ("[]\n", "")
