import pytest

from seatrial.models.local.cores import count_cores

TWO_THREADS_A_CORE = {
    f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": f"{cpu % 2},{cpu % 2 + 2}\n"
    for cpu in range(4)
}
QUOTA, PERIOD = "fs/cgroup/cpu/cpu.cfs_quota_us", "fs/cgroup/cpu/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 4),
        (TWO_THREADS_A_CORE, 2),
        ({"fs/cgroup/cpu.max": "max 100000\n"}, 4),
        ({"fs/cgroup/cpu.max": "250000 100000\n"}, 2),
        ({"fs/cgroup/cpu.max": "50000 100000\n"}, 1),
        ({"fs/cgroup/cpu.max": "900000 100000\n"}, 4),
        ({QUOTA: "300000\n", PERIOD: "100000\n"}, 3),
        ({QUOTA: "-1\n", PERIOD: "100000\n"}, 4),
    ],
)
def test_threads_are_limited_by_physical_cores_and_quota(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert count_cores({0, 1, 2, 3}, tmp_path) == expected
