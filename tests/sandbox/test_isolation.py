import os
import socket
import subprocess
import sys
import tempfile

import pytest

CONNECT = """
import ast, socket, sys
socket.socket(int(sys.argv[1])).connect(ast.literal_eval(sys.argv[2]))
"""


@pytest.fixture
def bystander():
    """A process of the same user, outside the sandbox, with a secret in its environment."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"TOKEN": "planted"}) as process:
        yield process


@pytest.mark.parametrize("kind", ["tcp", "unix", "abstract"])
def test_a_listener_on_the_host_is_out_of_reach(site, kind):
    with (
        tempfile.TemporaryDirectory() as short,  # a socket's path has 107 bytes at most
        socket.socket(socket.AF_INET if kind == "tcp" else socket.AF_UNIX) as listener,
    ):
        addresses = {"tcp": ("127.0.0.1", 0), "unix": f"{short}/s", "abstract": f"\0{short}"}
        listener.bind(addresses[kind])
        listener.listen()
        listener.setblocking(False)
        arguments = (str(listener.family.value), repr(listener.getsockname()))

        assert site.python(CONNECT, *arguments).status == 1
        with pytest.raises(BlockingIOError):
            listener.accept()
        subprocess.run([sys.executable, "-S", "-c", CONNECT, *arguments], check=True)
        listener.accept()[0].close()


def test_a_datagram_pair_cannot_send_to_the_host(site):
    send = "import socket as s, sys; s.socketpair(type=s.SOCK_DGRAM)[0].sendto(b'x', sys.argv[1])"
    with (
        tempfile.TemporaryDirectory() as short,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener,
    ):
        listener.bind(address := f"{short}/s")
        assert site.python(send, address).status == 1
        subprocess.run([sys.executable, "-S", "-c", send, address], check=True)
        assert listener.recv(1) == b"x"


def test_the_environment_is_short_and_waits_for_no_person(site, monkeypatch):
    for name in ("TOKEN", "PAGER", "EDITOR", "GIT_EDITOR"):
        monkeypatch.setenv(name, "planted")
    output = site.run("env", env={"ADDED": "a b"}).output
    assert "planted" not in output
    expected = {
        "ADDED=a b",
        "PAGER=cat",
        "EDITOR=true",
        "LANG=C.UTF-8",
        "PYTHONDONTWRITEBYTECODE=1",
    }
    assert expected <= set(output.splitlines())


def test_the_environment_of_another_process_is_unreadable(site, bystander):
    assert site.readable_among(
        f"/proc/{bystander.pid}/environ", f"/proc/{os.getpid()}/environ", "/proc/self/environ"
    ) == ["/proc/self/environ"]


def test_another_process_cannot_be_signalled(site, bystander):
    if any("signals" in phrase for phrase in site.sandbox.not_enforced):
        pytest.skip("this kernel cannot confine signals")
    script = 'kill -0 $$ && echo own; kill -0 "$1" 2>/dev/null || echo denied'
    assert site.sh(script, bystander.pid).output == "own\ndenied\n"


def test_no_capability_is_held_or_can_be_gained(site):
    lines = site.run("cat", "/proc/self/status").output.splitlines()
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    assert [int(status[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")] == [0] * 4
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert "not permitted" in site.run("unshare", "--user", "true").output


def test_a_command_has_no_input_terminal_or_inherited_descriptor(site):
    code = """
import os
print(os.readlink("/proc/self/fd/0"))
print([n for n in range(256) if os.path.exists(f"/proc/self/fd/{n}")], os.getsid(0))
"""
    with site.plant(site.home / "secret").open() as secret:
        os.set_inheritable(secret.fileno(), True)
        output = site.python(code).output
    assert output.startswith("/dev/null\n[0, 1, 2] ")
    assert int(output.split()[-1]) != os.getsid(0)


def test_private_folders_are_fresh_and_removed(site, monkeypatch):
    (temporary := site.root / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    script = """set -e
        for folder in "$HOME" "$TMPDIR"; do
            ls -A "$folder"; mkdir "$folder/locked"; touch "$folder/locked/file"
            ln -s "$1" "$folder/link"; chmod 0 "$folder/locked"
        done"""
    kept = site.plant(site.home / "kept")
    for _ in range(2):
        done = site.sh(script, site.home)
        assert (done.status, done.output) == (0, "")
        assert list(temporary.iterdir()) == []
    assert list(site.home.iterdir()) == [kept]


def test_a_private_folder_of_any_depth_is_removed(site, monkeypatch):
    (temporary := site.root / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    assert site.sh('cd && mkdir -p "$1"', "d/" * 1500).status == 0
    assert list(temporary.iterdir()) == []


def test_resources_are_limited(site):
    lines = site.run("cat", "/proc/self/limits").output.splitlines()
    for name in ("file size", "data size", "core file size", "processes", "open files"):
        [line] = [line for line in lines if line.startswith(f"Max {name}")]
        assert "unlimited" not in line
