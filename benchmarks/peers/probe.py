"""Run one driver in this process and write what it cost. Started by `launch.py`."""

import asyncio
import importlib
import json
import sys
import time
from typing import Any

import workload


def peak_rss_mb() -> float:
    """Read the high-water mark from /proc: `ru_maxrss` can be inherited from the parent."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


async def measure(run: workload.Run, agents: int, warm_up: bool) -> dict[str, Any]:
    if warm_up:
        await run("Start job-0-now.")
        workload.calls.clear()
    cpu, wall = time.process_time(), time.perf_counter()
    outputs, error = [], None
    try:
        outputs = await asyncio.gather(*(run(f"Start job-{n + 1}-now.") for n in range(agents)))
    except Exception as exc:
        error = f"{type(exc).__module__}.{type(exc).__name__}: {str(exc)[:200]}"
    return {
        "cpu_s": time.process_time() - cpu,
        "wall_s": time.perf_counter() - wall,
        "finished_at": time.time(),
        "process_cpu_s": time.process_time(),
        "rss_mb": peak_rss_mb(),
        "outputs": [output[:300] for output in outputs],
        "error": error,
        "tool_calls": workload.calls,
    }


def main() -> None:
    order = json.loads(sys.argv[1])
    driver = importlib.import_module(f"drivers.{order['driver']}")
    run = driver.build(workload.Settings(**order["settings"]))
    report = asyncio.run(measure(run, order["agents"], order["warm_up"]))
    with open(order["report"], "w") as file:
        json.dump(report, file)


if __name__ == "__main__":
    main()
