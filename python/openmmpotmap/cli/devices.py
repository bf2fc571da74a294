"""List the devices that can compute maps, and why others cannot."""

import argparse
import contextlib
import json
from typing import Any

from openmmpotmap import _ep
from openmmpotmap._loader import load_failures
from openmmpotmap.devices import PLATFORMS, find_default, list_devices, why_not_start


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def survey() -> dict[str, Any]:
    """Each device with what is known of it, and the reason for each platform that cannot be used."""

    details = {}
    unavailable = load_failures()
    with contextlib.suppress(RuntimeError):  # OpenMM still gives the names.
        report = _ep.query("--list-devices")
        details = {(entry["platform"], entry["index"]): entry for entry in report["devices"]}
        if report["cuda_unavailable"]:
            unavailable.setdefault("CUDA", report["cuda_unavailable"])
    default = find_default()[0]
    devices = [
        details.get((device.platform, device.index), {})
        | {"platform": device.platform, "index": device.index, "name": device.name}
        | {"gpu": device.is_gpu, "default": device == default}
        | ({"does_not_start": reason} if (reason := why_not_start(device)) else {})
        for device in list_devices()
    ]
    for platform in set(PLATFORMS) - {device["platform"] for device in devices}:
        unavailable.setdefault(platform, "no device was found")
    return {"version": 1, "devices": devices, "unavailable": unavailable}


def describe(found: dict[str, Any]) -> list[str]:
    lines = []
    for device in found["devices"]:
        facts = [device["name"]]
        if "memory_bytes" in device:
            facts += [f"{device['memory_bytes'] / 2**30:.0f} GiB", f"compute capability {device['compute_capability']}"]
        if "threads" in device:
            facts.append(f"threads: {device['threads']}")
        if device["platform"] == "OpenCL" and not device["gpu"]:
            facts.append("not a GPU")
        if "does_not_start" in device:
            facts.append(f"does not start: {device['does_not_start']}")
        text = ", ".join(filter(None, facts)) + " (default)" * device["default"]
        lines.append(f"{device['platform']:9} {device['index']}  {text}".rstrip())
    return lines + [f"{platform:9} -  unavailable: {reason}" for platform, reason in found["unavailable"].items()]


def run(arguments: argparse.Namespace) -> None:
    found = survey()
    print(json.dumps(found, indent=2) if arguments.json else "\n".join(describe(found)))
