"""How many threads can compute at once. llama.cpp's threads spin, so one too many slows all."""

import os
from pathlib import Path


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return count_cores(os.sched_getaffinity(0), Path("/sys"))
    return os.cpu_count() or 1


def count_cores(allowed: set[int], sysfs: Path) -> int:
    """The physical cores behind the `allowed` processors, within a container's CPU quota."""
    siblings = "devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cores = len({_read(sysfs / siblings.format(cpu)) or str(cpu) for cpu in allowed})
    cgroup = sysfs / "fs/cgroup"
    limit = _read(cgroup / "cpu.max").split() or [
        _read(cgroup / f"cpu/cpu.cfs_{name}_us") for name in ("quota", "period")
    ]
    match limit:
        case [quota, period] if quota.isdigit() and period.isdigit():
            return max(1, min(cores, int(quota) // int(period)))
        case _:
            return cores


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
