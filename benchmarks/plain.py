"""The yardstick for small work: wgpu-py alone, with a bind group, encoder and submit per add."""

import numpy as np

import wgrt

LENGTH = 256
_SOURCE = """
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> sum: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  sum[id.x] = a[id.x] + b[id.x];
}
"""


class Plain:
    """Adds one to a running total, on the adapter that wgrt uses."""

    def __init__(self):
        index = wgrt.device().adapter.index
        import wgpu

        self._device = device = wgpu.gpu.enumerate_adapters_sync()[index].request_device_sync()
        stage = {"module": device.create_shader_module(code=_SOURCE)}
        self._pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        self._layout = self._pipeline.get_bind_group_layout(0)
        self._total, self._ones, self._spare = (
            device.create_buffer_with_data(data=np.full(LENGTH, n, "f4"), usage="STORAGE|COPY_SRC")
            for n in (0, 1, 0)
        )
        self._adds = 0

    def add(self):
        device, buffers = self._device, (self._total, self._ones, self._spare)
        entries = [{"binding": n, "resource": {"buffer": each}} for n, each in enumerate(buffers)]
        group = device.create_bind_group(layout=self._layout, entries=entries)
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(self._pipeline)
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(1)
        compute.end()
        device.queue.submit([encoder.finish()])
        self._total, self._spare = self._spare, self._total
        self._adds += 1

    def wait(self):
        self._device.queue.on_submitted_work_done_sync()

    def run(self, count, wait_each=False):
        for _ in range(count):
            self.add()
            if wait_each:
                self.wait()
        self.wait()

    def check(self):
        total = np.frombuffer(self._device.queue.read_buffer(self._total), "f4")
        assert (total == self._adds).all()
