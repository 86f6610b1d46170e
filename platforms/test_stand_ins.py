"""The stand-ins fail when they should, and hide no fault of their own among wgrt's."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PLATFORMS = Path(__file__).parent


def run(*arguments, **environment):
    """Gives the exit status, and all that was printed."""
    finished = subprocess.run(
        [PLATFORMS / "run", *arguments],
        env={**os.environ, "PYTHON": sys.executable, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return finished.returncode, finished.stdout


def compiling(result_type):
    """A program that gives naga a shader directly. Its shared array earns naga's own message."""
    shader = f"""
        alias Quad = array<f32, 4>;
        @group(0) @binding(0) var<storage, read_write> y: array<f32, 4>;
        var<workgroup> tile: array<f32, 4>;
        fn ones() -> {result_type} {{ return array<f32, 4>(y[0], 1, 1, 1); }}
        @compute @workgroup_size(1) fn main() {{ tile[0] = ones()[0]; y[1] = tile[0]; }}
    """
    return f"""if True:
        import wgpu
        device = wgpu.gpu.request_adapter_sync().request_device_sync()
        module = device.create_shader_module(code={shader!r})
        device.create_compute_pipeline(layout="auto", compute={{"module": module}})
    """


def test_validation_passes_a_valid_shader():
    status, output = run("validated", "-c", compiling("array<f32, 4>"))
    assert status == 0, output


def test_validation_fails_on_ill_typed_spirv():
    # naga takes an alias for a second type.
    status, output = run("validated", "-c", compiling("Quad"))
    assert status == 1 and "VUID-VkShaderModuleCreateInfo-pCode-08737" in output, output


def test_validation_hears_a_child_whose_output_is_swallowed():
    command = [sys.executable, "-c", compiling("Quad")]
    parent = f"import subprocess; subprocess.run({command!r}, capture_output=True)"
    status, output = run("validated", "-c", f"{parent}\n{compiling('array<f32, 4>')}")
    assert status == 1 and "08737" in output, output


def test_validation_fails_if_the_layer_does_not_load():
    # The loader takes the layer's name from the environment, and says nothing if it is absent.
    hide_layer = "import os; os.environ['VK_LAYER_PATH'] = os.devnull"
    status, output = run("validated", "-c", f"{hide_layer}\n{compiling('Quad')}")
    assert status == 1 and "did not load" in output, output


@pytest.mark.parametrize("platform", ["validated", "windows", "nvidia"])
def test_the_exit_status_is_pythons(platform):
    assert run(platform, "-c", "import wgrt; wgrt.device(); raise SystemExit(7)")[0] == 7


def test_compiling_fails_on_another_adapter():
    status, output = run("amd", "renoir", PLATFORMS / "compile_cases.py", "NAVI21")
    assert status == 1 and "RENOIR" in output, output


def test_compiling_fails_on_a_shader_that_is_refused():
    program = f"""if True:
        import runpy
        from wgrt.checks import table
        from wgrt.gpu import native

        table.CASES = table.CASES[:1]
        create = native.create_shader_module
        native.create_shader_module = lambda device, text, *more: create(device, text + "?", *more)
        main = runpy.run_path({str(PLATFORMS / "compile_cases.py")!r})["main"]
        raise SystemExit(main("NAVI21"))
    """
    status, output = run("amd", "navi21", "-c", program)
    assert status == 1 and "1 problems" in output, output


def test_a_second_device_on_windows_clears_to_zero():
    program = """if True:
        import wgpu

        adapters = wgpu.gpu.enumerate_adapters_sync()
        (adapter,) = [each for each in adapters if each.info["backend_type"] == "D3D12"]
        first, usage = adapter.request_device_sync(), "COPY_SRC|COPY_DST"

        def filled(device, nbytes):
            buffer = device.create_buffer_with_data(data=b"x" * nbytes, usage=usage)
            device.queue.read_buffer(buffer, 0, 4)
            return buffer

        for litter in [filled(first, 2**26) for _ in range(5)]:
            litter.destroy()
        filled(first, 4)
        second = adapter.request_device_sync()
        buffer, encoder = filled(second, 2**18), second.create_command_encoder()
        encoder.clear_buffer(buffer)
        second.queue.submit([encoder.finish()])
        assert not any(second.queue.read_buffer(buffer)), "garbage"
    """
    status, output = run("windows", "-c", program)
    assert status == 0, output
