import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import run_script

pytestmark = pytest.mark.one_driver

DEMO = Path(__file__).parents[1] / "demos/cluster.py"


def test_tiles_on_two_workers_give_exactly_the_result_of_one_process(tmp_path):
    # Noise shows any seam, and the last column of tiles is narrower than the halo.
    noise = np.random.default_rng(0).integers(0, 256, (1101, 2053, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.bmp")
    command = [sys.executable, DEMO, "noise.bmp"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=150)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "6 tiles gave exactly the result of one process" in finished.stdout
    dispatches = dict(re.findall(r"Process (\d+) ran (\d+) dispatches", finished.stdout))
    assert len(dispatches) == 2 and sum(map(int, dispatches.values())) >= 6
    with Image.open(tmp_path / "out/cluster.jpg") as result:
        assert result.size == (2053, 1101)


def test_what_main_defines_runs_on_each_workers_own_device():
    finished = run_script('''
        import os
        from dask.distributed import Client, LocalCluster

        halve = wgrt.Kernel(
            """
            @group(0) @binding(0) var<storage, read> x: array<f32>;
            @group(0) @binding(1) var<storage, read_write> y: array<f32>;
            @compute @workgroup_size(64)
            fn main(@builtin(global_invocation_id) id: vec3u) {
                if id.x < arrayLength(&y) { y[id.x] = x[id.x] / 2; }
            }
            """,
            threads=lambda x: int(np.prod(x.shape)),
        )
        invert = wgrt.Lut([[1, 1, 1], [0, 0, 0]])

        @wgrt.pipeline
        def dim(image):
            return halve(image)

        @wgrt.pipeline(fuse=False)
        def nested(image):
            return ops.lut(dim(image), invert)

        class Grader:
            def __init__(self, look):
                self.look = look

            @wgrt.pipeline
            def grade(self, image):
                return ops.lut(image, self.look)

        image = np.random.default_rng(0).random((9, 7, 3), np.float32)
        works = [ops.blur, halve, dim, nested, Grader(invert).grade]

        def run_all(works):
            return os.getpid(), [work(image).numpy() for work in works]

        # They have run here first, so they have plans that must not travel.
        parent, expected = run_all(works)
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
            futures = [
                client.submit(run_all, works, workers=[worker], pure=False)
                for worker in client.nthreads()
            ]
            results = dict(client.gather(futures))
        assert len({parent, *results}) == 3
        for arrays in results.values():
            np.testing.assert_array_equal(arrays, expected)
    ''')
    assert (finished.returncode, finished.stderr) == (0, "")
