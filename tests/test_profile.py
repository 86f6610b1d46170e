import json

import numpy as np
from support import held

import wgrt


def test_a_profile_has_kernels_waits_transfers_and_compiles(fresh_device, tmp_path):
    urgent = wgrt.Stream(priority=1)
    with wgrt.profile() as report:
        x = wgrt.array(np.ones(2**20, np.float32))
        assert ((x + x).numpy() == 2).all()
        for _ in range(600):
            urgent.submit("neg", x[:4])
    (x * x).numpy()

    def records(kind, name):
        return [record for record in report.records if (record.kind, record.name) == (kind, name)]

    (add,) = records("kernel", "add")
    assert add.seconds > 0 and add.stream == wgrt.current_stream().id
    assert [record.stream for record in records("kernel", "neg")] == [urgent.id] * 600
    assert (
        records("upload", "upload")[0].nbytes == records("download", "download")[0].nbytes == 2**22
    )
    assert len(records("compile", "add")) == len(records("wait", "add")) == 1
    assert not records("kernel", "mul")
    assert ["kernel", "neg", "600"] in [line.split()[:3] for line in str(report).splitlines()]
    report.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {e["args"]["name"] for e in events if e["ph"] == "M"} == {
        f"stream {stream.id}" for stream in (urgent, wgrt.current_stream())
    }
    assert sum(event["ph"] == "X" for event in events) == 601


async def test_a_device_without_timestamps_reports_no_invented_time(kernel_devices):
    async with wgrt.profile() as report:
        with kernel_devices["baseline"].use():
            wgrt.submit("neg", wgrt.zeros(4))
    assert [record.seconds for record in report.records if record.kind == "kernel"] == [None]
    assert "not timed" in str(report)


async def test_plain_with_does_not_block_a_loop_and_says_what_is_missing():
    with held():
        with wgrt.profile() as report:
            command = wgrt.submit("neg", wgrt.zeros(4))
        assert "1 commands have not finished" in str(report)
    await command
    assert "not finished" not in str(report)
