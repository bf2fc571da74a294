"""The devices that OpenMM can compute on, and the choice among them."""

import ctypes
import ctypes.util
import functools
from dataclasses import dataclass

import openmm

from openmmpotmap.messages import warn

_GPU_PLATFORMS = ("CUDA", "HIP", "OpenCL")
PLATFORMS = (*_GPU_PLATFORMS, "CPU", "Reference")
_CL_DEVICE_TYPE_CPU = 2
_CL_DEVICE_TYPE_GPU = 4


@dataclass(frozen=True)
class Device:
    """One place to compute. ``index`` counts the devices of one platform; ``properties`` select it in a Context."""

    platform: str
    index: int
    name: str
    is_gpu: bool
    properties: dict[str, str]

    def __str__(self) -> str:
        return f"{self.platform} {self.index} ({self.name})" if self.name else self.platform


def _is_opencl_gpu(platform_index: int, device_index: int) -> bool:
    """Ask OpenCL itself, since OpenMM does not tell a device's type."""
    try:
        opencl = ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        opencl = ctypes.CDLL(ctypes.util.find_library("OpenCL"))
    platforms = (ctypes.c_void_p * (platform_index + 1))()
    opencl.clGetPlatformIDs(len(platforms), platforms, None)

    def devices_of(kinds: int) -> list[int | None]:
        found = (ctypes.c_void_p * (device_index + 1))()
        opencl.clGetDeviceIDs(ctypes.c_void_p(platforms[-1]), ctypes.c_uint64(kinds), len(found), found, None)
        return list(found)

    return devices_of(_CL_DEVICE_TYPE_CPU | _CL_DEVICE_TYPE_GPU)[-1] in devices_of(_CL_DEVICE_TYPE_GPU)


def platform_devices(platform: str) -> list[Device]:
    """The devices of one platform; none if the platform is not installed or has no driver."""
    try:
        entries = [dict(entry) for entry in openmm.Platform.getPlatformByName(platform).getDevices()]
    except Exception:  # OpenCL raises its own error, not OpenMMException, when no driver is installed.
        return []
    devices = []
    for index, entry in enumerate(entries):
        properties = {key: value for key, value in entry.items() if key.endswith("Index")}
        is_gpu = platform in _GPU_PLATFORMS
        if platform == "OpenCL":
            is_gpu = _is_opencl_gpu(int(entry["OpenCLPlatformIndex"]), int(entry["DeviceIndex"]))
        devices.append(Device(platform, index, entry.get("DeviceName", "").strip(), is_gpu, properties))
    return devices


def list_devices() -> list[Device]:
    return [device for platform in PLATFORMS for device in platform_devices(platform)]


@functools.cache
def _why_not_start(platform: str, properties: tuple[tuple[str, str], ...]) -> str | None:
    """A listed GPU still fails if its driver is too old, the compiler has dropped it, or another job holds it."""
    system = openmm.System()
    system.addParticle(1.0)
    try:
        openmm.Context(
            system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName(platform), dict(properties)
        )
    except Exception as error:  # OpenCL raises its own error.
        return " ".join(str(error).split())[:300] or type(error).__name__
    return None


def why_not_start(device: Device) -> str | None:
    """None if a Context starts on it."""
    return _why_not_start(device.platform, tuple(device.properties.items())) if device.is_gpu else None


def find_default(local_rank: int = 0) -> tuple[Device, list[str]]:
    """The fastest device that starts, and a sentence for each that was passed over."""
    passed: list[str] = []
    for platform in _GPU_PLATFORMS:
        gpus = [device for device in platform_devices(platform) if device.is_gpu]
        for turn in range(len(gpus)):
            device = gpus[(local_rank + turn) % len(gpus)]
            if (reason := why_not_start(device)) is None:
                return device, passed
            passed.append(f"{device} does not start: {reason}")
    return choose_device("CPU" if platform_devices("CPU") else "Reference"), passed


def working_device(platform: str | None = None, index: int | None = None, local_rank: int = 0) -> Device:
    """The device asked for, or else the fastest that starts, with a warning if a faster one does not."""
    if platform is not None or index is not None:
        return choose_device(platform, index, local_rank)
    device, passed = find_default(local_rank)
    if passed:
        warn(f"using {device}, since {'; '.join(passed)}", 3)
    return device


def fastest_platform() -> openmm.Platform:
    """The first of CUDA, HIP and OpenCL that starts on a GPU; else CPU; else Reference. Warns of any passed over.

    OpenMM's own default differs in one case: it prefers OpenCL on a processor to the CPU platform, which is faster.
    """
    return openmm.Platform.getPlatformByName(working_device().platform)


def choose_device(platform: str | None = None, index: int | None = None, local_rank: int = 0) -> Device:
    """The device asked for. Without an index, the processes of one machine take its GPUs in turn by ``local_rank``."""
    with_gpu = (name for name in _GPU_PLATFORMS if any(device.is_gpu for device in platform_devices(name)))
    platform = platform or next(with_gpu, "CPU" if platform_devices("CPU") else "Reference")
    name = {known.lower(): known for known in PLATFORMS}.get(platform.lower())
    if name is None:
        raise ValueError(f"unknown platform '{platform}'; choose from {', '.join(PLATFORMS)}")
    devices = platform_devices(name)
    if not devices:
        raise ValueError(f"the {name} platform has no device here; 'potmap devices' lists those that do")
    if index is None:
        candidates = [device for device in devices if device.is_gpu] or devices
        return candidates[local_rank % len(candidates)]
    if not 0 <= index < len(devices):
        raise ValueError(f"the {name} platform has no device {index}; its devices are 0 to {len(devices) - 1}")
    return devices[index]
