"""Every use of wgpu-py's private parts.

wgpu-py's public calls cost ten times the work that they wrap, and each lets go of the GIL, which
a busy thread then keeps for milliseconds. So the short calls go to the library through ctypes,
keeping the GIL, with integers for handles. The calls that block let it go.
"""

import ctypes
import itertools
import os
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_int, c_size_t, c_uint32, c_uint64, c_void_p
from functools import partial
from typing import Any, NamedTuple, TypeAlias

if "XDG_RUNTIME_DIR" not in os.environ:
    # Mesa's device-select layer prints an error without that folder.
    os.environ.setdefault("NODEVICE_SELECT", "1")

import cffi.model
import wgpu
from wgpu.backends.wgpu_native import _api, _ffi, _helpers, extras
from wgpu.backends.wgpu_native._mappings import native_flags

from wgrt.errors import ArgumentError

ffi, lib = _ffi.ffi, _ffi.lib
Call: TypeAlias = Callable[[], None]
# (binding, buffer, offset, size, sampler, texture view), with zeros for what it is not.
Entry: TypeAlias = tuple[int, int, int, int, int, int]
GPUError: type[Exception] = wgpu.GPUError

_library = ctypes.CDLL(str(_ffi.lib_path))
_BOUNDS_CHECKS_ONLY = 1
_BACKEND_FLAGS = {"Vulkan": "Vulkan", "Metal": "Metal", "D3D12": "DX12", "OpenGL": "GL"}


def _parse_simple_types_directly() -> None:
    """cffi reads all of wgpu's typedefs again for each new type string: a second in all."""
    parser = ffi._parser
    parse = parser.parse_type

    def parse_type(text: str) -> Any:
        name, suffix = re.fullmatch(r"(.*?) ?(\*|\[\]|)", text, re.DOTALL).groups()  # type: ignore[union-attr]
        if f"typedef {name}" not in parser._declarations:
            return parse(text)
        declared, qualifiers = parser._declarations[f"typedef {name}"]
        if suffix == "*":
            return cffi.model.PointerType(declared, qualifiers)
        return cffi.model.ArrayType(declared, None) if suffix else declared

    parser.parse_type = parse_type


_parse_simple_types_directly()


def _quick(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((f"wgpu{name}", _library))


def _blocking(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((f"wgpu{name}", _library))


# The threads that are compiling, inside wgpu.
compiling: set[int] = set()


def _fallible(name: str, result: Any, *arguments: Any) -> Any:
    """A quick call that may report an error.

    wgpu holds a lock while it calls back with an error, which needs the GIL. So to keep the GIL
    while a compile may fail could deadlock.
    """
    quick, blocking = _quick(name, result, *arguments), _blocking(name, result, *arguments)
    return lambda *values: (blocking if compiling else quick)(*values)


_P, _U32, _U64 = c_void_p, c_uint32, c_uint64
create_encoder = _fallible("DeviceCreateCommandEncoder", _P, _P, _P)
begin_pass = _fallible("CommandEncoderBeginComputePass", _P, _P, _P)
set_pipeline = _quick("ComputePassEncoderSetPipeline", None, _P, _P)
set_bind_group = _quick("ComputePassEncoderSetBindGroup", None, _P, _U32, _P, c_size_t, _P)
dispatch = _quick("ComputePassEncoderDispatchWorkgroups", None, _P, _U32, _U32, _U32)
dispatch_indirect = _quick("ComputePassEncoderDispatchWorkgroupsIndirect", None, _P, _P, _U64)
end_pass = _fallible("ComputePassEncoderEnd", None, _P)
release_pass = _quick("ComputePassEncoderRelease", None, _P)
copy_buffer = _fallible("CommandEncoderCopyBufferToBuffer", None, _P, _P, _U64, _P, _U64, _U64)
_to_texture = _fallible("CommandEncoderCopyBufferToTexture", None, _P, _P, _P, _P)
_from_texture = _fallible("CommandEncoderCopyTextureToBuffer", None, _P, _P, _P, _P)
clear_buffer = _fallible("CommandEncoderClearBuffer", None, _P, _P, _U64, _U64)
finish_short = _fallible("CommandEncoderFinish", _P, _P, _P)
finish_long = _blocking("CommandEncoderFinish", _P, _P, _P)
release_encoder = _quick("CommandEncoderRelease", None, _P)
release_commands = _quick("CommandBufferRelease", None, _P)
release_bind_group = _quick("BindGroupRelease", None, _P)
unmap = _fallible("BufferUnmap", None, _P)
_create_bind_group = _fallible("DeviceCreateBindGroup", _P, _P, _P)
_mapped_range = _fallible("BufferGetMappedRange", _P, _P, c_size_t, c_size_t)
_submit = _blocking("QueueSubmitForIndex", _U64, _P, c_size_t, _P)
_poll = _blocking("DevicePoll", c_int, _P, c_int, _P)
_poll_briefly = _fallible("DevicePoll", c_int, _P, c_int, _P)
_write_short = _fallible("QueueWriteBuffer", None, _P, _P, _U64, _P, c_size_t)
_write_long = _blocking("QueueWriteBuffer", None, _P, _P, _U64, _P, c_size_t)
# Without argument types a call is twice as quick, and takes only arguments that are converted.
_untyped = ctypes.PyDLL(str(_ffi.lib_path))
_set_pipeline = _untyped.wgpuComputePassEncoderSetPipeline
_set_bind_group = _untyped.wgpuComputePassEncoderSetBindGroup
_dispatch = _untyped.wgpuComputePassEncoderDispatchWorkgroups
_set_pipeline.restype = _set_bind_group.restype = _dispatch.restype = None


def handle(wgpu_object: Any) -> int:
    return _address(wgpu_object._internal)


def _address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def release(wgpu_object: Any) -> None:
    """Lets go now, on this thread. wgpu frees it once the GPU has finished with it."""
    wgpu_object._release()


def start_only(backend: str) -> bool:
    """Keeps wgpu from loading other back ends' drivers. It is too late once wgpu has been used."""
    if _helpers._the_instance is not None:
        return False
    # "Undefined" keeps wgpu's own choice: DXC if it is on the PATH, and otherwise FXC.
    extras.set_instance_extras([_BACKEND_FLAGS[backend]], dx12_compiler="Undefined")
    return True


def adapters() -> list[Any]:
    return list(wgpu.gpu.enumerate_adapters_sync())


def adapters_besides(backend: str) -> list[Any]:
    """Starts the back ends that `start_only` left out, in a second instance."""
    others = (flag for name, flag in _BACKEND_FLAGS.items() if name != backend)
    options = ffi.new("WGPUInstanceExtras *")
    options.chain.sType = lib.WGPUSType_InstanceExtras
    options.backends = sum(native_flags[f"InstanceBackend.{flag}"] for flag in others)
    options.flags = native_flags["InstanceFlag.Default"]
    descriptor = ffi.new("WGPUInstanceDescriptor *")
    descriptor.nextInChain = ffi.cast("WGPUChainedStruct *", options)
    instance = lib.wgpuCreateInstance(descriptor)
    found = ffi.new(
        "WGPUAdapter[]", lib.wgpuInstanceEnumerateAdapters(instance, ffi.NULL, ffi.NULL)
    )
    lib.wgpuInstanceEnumerateAdapters(instance, ffi.NULL, found)
    return [_api.gpu._create_adapter(each) for each in found]


def request_device(adapter: Any, features: Sequence[str], limits: Mapping[str, int]) -> Any:
    """Opens a device without the poll of all others that wgpu-py adds for good measure.

    Polling a lost device frees its memory, which a view from `map` may still look into.
    """
    poll_all = _api.libf.wgpuInstanceProcessEvents
    _api.libf.wgpuInstanceProcessEvents = lambda instance: None
    try:
        return adapter.request_device_sync(required_features=features, required_limits=dict(limits))
    finally:
        _api.libf.wgpuInstanceProcessEvents = poll_all


def watch_errors() -> None:
    """Starts collecting this thread's errors, until `raise_errors`."""
    _api.error_handler.capture("wgrt")


def raise_errors() -> None:
    error = _api.error_handler.release("wgrt")
    if error is not None:
        raise GPUError(error[1])


def submit(queue: int, commands: Sequence[int]) -> int:
    """Any error in here aborts the process, so `commands` must be known to be valid.

    Only this frees a finished command buffer: releasing one that was never submitted leaks it.
    It returns an index for `wait`.
    """
    index: int = _submit(queue, len(commands), struct.pack(f"{len(commands)}P", *commands))
    for each in commands:
        release_commands(each)
    return index


def wait(device: int, index: int | None = None) -> None:
    """Blocks until that submission has run, or else all of them."""
    _poll(device, 1, None if index is None else struct.pack("Q", index))


def is_idle(device: int) -> bool:
    return bool(_poll_briefly(device, 0, None))


_tickets = itertools.count(1)
_unfinished: set[int] = set()


@ffi.callback("WGPUQueueWorkDoneCallback")  # type: ignore[untyped-decorator]
def _on_work_done(status: int, message: Any, ticket: Any, unused: Any) -> None:
    _unfinished.discard(_address(ticket))


def watch_latest_submission(queue: Any) -> int:
    """A ticket for `has_run`."""
    ticket, info = next(_tickets), ffi.new("WGPUQueueWorkDoneCallbackInfo *")
    info.mode, info.callback = lib.WGPUCallbackMode_AllowProcessEvents, _on_work_done
    info.userdata1 = ffi.cast("void *", ticket)
    _unfinished.add(ticket)
    lib.wgpuQueueOnSubmittedWorkDone(queue._internal, info[0])
    return ticket


def has_run(device: int, ticket: int) -> bool:
    return is_idle(device) or ticket not in _unfinished


def pipeline_call(compute_pass: c_void_p, pipeline: int) -> Call:
    """Like those of `dispatch_calls`, it records into the pass that `compute_pass` then holds."""
    return partial(_set_pipeline, compute_pass, c_void_p.from_param(pipeline))


def dispatch_calls(
    compute_pass: c_void_p,
    groups: Sequence[tuple[int, int, int]],
    offset: bytes,
    grid: Sequence[int],
) -> list[Call]:
    pointer, size, calls = c_void_p.from_param, c_size_t.from_param, []
    for index, group, count in groups:
        arguments = compute_pass, index, pointer(group), size(count), offset
        calls.append(partial(_set_bind_group, *arguments))
    return [*calls, partial(_dispatch, compute_pass, *grid)]


def write_buffer(queue: int, buffer: int, offset: int, data: int | bytes, nbytes: int) -> None:
    watch_errors()
    (_write_short if nbytes < 2**16 else _write_long)(queue, buffer, offset, data, nbytes)
    raise_errors()


# WGPUBindGroupEntry and WGPUBindGroupDescriptor. Filling them through cffi takes longer than wgpu.
_ENTRY, _DESCRIPTOR = struct.Struct("PIPQQPP"), struct.Struct("PPNPNP")
assert (_ENTRY.size, _DESCRIPTOR.size) == tuple(
    map(ffi.sizeof, ("WGPUBindGroupEntry", "WGPUBindGroupDescriptor"))
)


def create_bind_group(device: int, layout: int, entries: Sequence[Entry]) -> int:
    packed = b"".join([_ENTRY.pack(0, *entry) for entry in entries])
    address = ctypes.cast(packed, c_void_p).value  # type: ignore[arg-type]
    watch_errors()
    group: int = _create_bind_group(
        device, _DESCRIPTOR.pack(0, 0, 0, layout, len(entries), address)
    )
    try:
        raise_errors()
    except GPUError:
        release_bind_group(group)
        raise
    return group


class TexelCopy(NamedTuple):
    """A box of a texture, and its rows in a buffer."""

    buffer: int
    offset: int
    pitch: int
    texture: int
    origin: tuple[int, int, int]
    size: tuple[int, int, int]


def copy_texels(encoder: int, copy: TexelCopy, to_texture: bool) -> None:
    # WGPUTexelCopyBufferInfo, WGPUTexelCopyTextureInfo and WGPUExtent3D.
    rows = struct.pack("QIIP", copy.offset, copy.pitch, copy.size[1], copy.buffer)
    texels = struct.pack("P5I0P", copy.texture, 0, *copy.origin, lib.WGPUTextureAspect_All)
    size = struct.pack("3I", *copy.size)
    if to_texture:
        _to_texture(encoder, rows, texels, size)
    else:
        _from_texture(encoder, texels, rows, size)


def begin_timed_pass(encoder: int, query_set: Any, first_query: int) -> int:
    writes = ffi.new("WGPUPassTimestampWrites *")
    writes.querySet = query_set._internal
    writes.beginningOfPassWriteIndex, writes.endOfPassWriteIndex = first_query, first_query + 1
    descriptor = ffi.new("WGPUComputePassDescriptor *")
    descriptor.timestampWrites = writes
    timed_pass: int = begin_pass(encoder, _address(descriptor))
    return timed_pass


def nanoseconds_per_tick(device: Any) -> float:
    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal))


def create_shader_module(device: Any, source: str, trusted: bool) -> Any:
    """A trusted module keeps its bounds checks, and loses the counters that end endless loops."""
    encoded = source.encode()
    code = ffi.from_buffer(encoded)
    wgsl = ffi.new("WGPUShaderSourceWGSL *")
    wgsl.chain.sType = lib.WGPUSType_ShaderSourceWGSL
    wgsl.code.data, wgsl.code.length = code, len(encoded)
    descriptor = ffi.new("WGPUShaderModuleDescriptor *")
    descriptor.nextInChain = ffi.cast("WGPUChainedStruct *", wgsl)
    if trusted:
        module = _api.libf.wgpuDeviceCreateShaderModuleTrusted(
            device._internal, descriptor, _BOUNDS_CHECKS_ONLY
        )
    else:
        module = _api.libf.wgpuDeviceCreateShaderModule(device._internal, descriptor)
    return _api.GPUShaderModule("", module, device)


_map_statuses: dict[int, int] = {}


@ffi.callback("void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)")  # type: ignore[untyped-decorator]
def _on_mapped(status: int, message: Any, buffer: Any, unused: Any) -> None:
    _map_statuses[_address(buffer)] = status


def map_now(device: int, buffers: Sequence[Any], writable: bool = False) -> list[int]:
    """Maps each buffer whole, once the GPU is done with it. Returns the addresses."""
    info = ffi.new("WGPUBufferMapCallbackInfo *")
    info.mode, info.callback = lib.WGPUCallbackMode_AllowProcessEvents, _on_mapped
    mode = lib.WGPUMapMode_Write if writable else lib.WGPUMapMode_Read
    for buffer in buffers:
        info.userdata1 = buffer._internal
        _api.libf.wgpuBufferMapAsync(buffer._internal, mode, 0, buffer.size, info[0])
    handles = [handle(buffer) for buffer in buffers]
    is_idle(device)
    # Another thread's poll may be the one that runs the callback.
    while not all(each in _map_statuses for each in handles):
        wait(device)
    if {_map_statuses.pop(each) for each in handles} != {lib.WGPUMapAsyncStatus_Success}:
        raise GPUError("a buffer could not be mapped: the device is lost")
    return [_mapped_range(each, 0, b.size) for each, b in zip(handles, buffers, strict=True)]


class Borrowed(_api.GPUBuffer):  # type: ignore[misc]
    """A pooled buffer on loan to other code. A destroyed one would abort the next submit."""

    def __init__(self, buffer: Any, nbytes: int) -> None:
        lib.wgpuBufferAddRef(buffer._internal)
        super().__init__("", buffer._internal, buffer._device, nbytes, buffer.usage, "unmapped")

    def destroy(self) -> None:
        raise ArgumentError("call_raw: this buffer belongs to wgrt, and cannot be destroyed")

    def map_async(self, *arguments: Any, **keywords: Any) -> None:
        raise ArgumentError("call_raw: this buffer cannot be mapped; use queue.read_buffer")


def live_objects() -> Mapping[str, int]:
    """How many wgpu objects of each kind exist in the process."""
    report = _helpers.generate_report()["hub"]
    return {kind: counts["kept"] for kind, counts in report.items()}
