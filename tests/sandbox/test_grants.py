import asyncio
import sys

import pytest
from support.waiting import TIMEOUTS

from seatrial.core.problem import SeatrialError
from seatrial.sandbox import Access, choose_sandbox
from seatrial.store.blobs import FileBlobs
from seatrial.workspace.guard import Guard
from seatrial.workspace.ignore import Roles
from seatrial.workspace.judge import Judge
from seatrial.workspace.shell import Shell
from seatrial.workspace.stage import Stage


def access(**paths):
    return Access(**{field: tuple(map(str, each)) for field, each in paths.items()})


def test_the_innermost_rule_decides_a_read_and_a_denial_wins_a_tie(site):
    names = ("open", "closed/file", "closed/inner/file", "tied/file", "key")
    files = [site.plant(site.home / "data" / name) for name in names]
    data = site.home / "data"
    rules = access(
        read=(data, data / "closed/inner", data / "tied"),
        deny_read=(data / "closed", data / "tied", data / "key"),
    )
    assert site.readable_among(*files, access=rules) == [files[0], files[2]]


def test_only_what_is_granted_for_writing_can_be_written(site):
    kept, log = site.plant(site.root / "data/file"), site.plant(site.home / "log")
    (out := site.home / "out").mkdir()
    rules = access(read=(kept.parent,), write=(out, log))
    site.sh('for f; do echo new > "$f"; done', kept, out / "made", log, access=rules)
    assert [f.read_text() for f in (kept, out / "made", log)] == ["planted", "new\n", "new\n"]


def test_a_denied_path_cannot_be_written_created_or_moved_aside(site):
    out = site.root / "out"
    kept, free = site.plant(out / "a/kept"), site.plant(out / "b/free")
    rules = access(write=(out,), deny_write=(kept, out / "a/absent"))
    script = 'cd "$1"; for f in a/kept a/absent b/free; do echo new > $f; done; rm a/kept; mv a c'
    site.sh(script, out, access=rules)
    assert (kept.read_text(), free.read_text()) == ("planted", "new\n")
    assert not (out / "a/absent").exists()


def test_no_grant_opens_the_workspace_or_the_state(site):
    files = [site.plant(folder / "secret") for folder in (site.workspace, site.state, site.home)]
    free = site.plant(site.root / "free")
    rules = access(write=(site.root, site.workspace, site.state))
    done = site.sh('for f; do grep . "$f"; echo new > "$f"; done', *files, free, access=rules)
    assert done.output.count("planted") == 1
    assert [file.read_text() for file in (*files, free)] == ["planted"] * 3 + ["new\n"]


def test_a_link_that_a_command_could_have_planted_grants_nothing(site):
    secret = site.plant(site.home / "keys/key")
    (out := site.root / "out").mkdir()
    (out / "cache").symlink_to(secret.parent)
    rules = access(write=(out,), read=(out / "cache",))
    assert site.readable_among(secret, access=rules, path=(*site.path, f"{out}/cache")) == []


def test_a_denial_reaches_into_a_read_only_part_of_the_workspace(site):
    for name in ("open", "key"):
        site.plant(site.workspace / "data" / name)
    site.expose("data")
    rules = access(deny_read=(site.workspace / "data/key",))
    done = site.sh("grep -s . data/open data/key", exposed=("data",), access=rules)
    assert done.output == "data/open:planted\n"


def test_a_shell_needs_a_stage_that_applies_the_denials_in_the_workspace(site):
    key, rule = (site.plant(site.workspace / name) for name in ("key", "rules/a"))
    rules = access(deny_read=(key,), deny_write=(rule.parent,))

    def shell(name, omitted, protect):
        (shared := site.state / name / "shared").mkdir(parents=True)
        roles, judge = (
            Roles(site.workspace, (), omitted, (), Guard(site.workspace, None)),
            Judge(site.workspace, protect=protect),
        )
        blobs, mounts = FileBlobs(shared.parent / "blobs"), site.sandbox.mounts
        stage = Stage(site.workspace, shared.parent / "stage", blobs, roles, judge, mounts)
        asyncio.run(stage.fill())
        stage.close()
        return Shell(site.sandbox, stage, shared, [site.state], rules)

    omitted = rules.unreadable_in(site.workspace)
    protect = [f"/{path}" for path in rules.unwritable_in(site.workspace)]
    with pytest.raises(SeatrialError, match="reading `key` is denied"):
        shell("a", (), protect)
    with pytest.raises(SeatrialError, match="writing `rules` is denied"):
        shell("b", omitted, ())
    assert asyncio.run(shell("c", omitted, protect).run("ls", 60)).output == "rules\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_declared_container_confines_nothing_but_keeps_the_housekeeping(bare, monkeypatch):
    monkeypatch.setenv("SEATRIAL_SANDBOX", "dangerously-none")
    monkeypatch.setenv("TOKEN", "secret")
    bare.sandbox = asyncio.run(choose_sandbox())
    script = 'setsid sleep 60 & echo $! $HOME $TOKEN > "$1"; touch "$1.done"; sleep 60'
    for timeout in TIMEOUTS:
        assert bare.sh(script, bare.home / "seen", timeout=timeout).timed_out
        if (bare.home / "seen.done").exists():
            break
    daemon, home = (bare.home / "seen").read_text().split()
    assert not (bare.root / home).exists() and not (bare.root / f"/proc/{daemon}").exists()
    with pytest.raises(SeatrialError, match="cannot enforce"):
        asyncio.run(choose_sandbox(access(deny_read=(bare.home,))))
