import os
import sys
import sysconfig
import venv

import pytest

pytestmark = pytest.mark.slow

PROGRAM = "#!/bin/sh\necho ran\n"


def run_pytest(site, **fields):
    site.plant(site.stage / "test_it.py", "def test_it(tmp_path): (tmp_path / 'a').touch()")
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return site.sh("python -m pytest -q", env=env, **fields)


def test_pytest_runs_from_a_virtual_environment_on_path(site):
    assert "1 passed" in run_pytest(site).output


def test_pytest_runs_from_the_virtual_environment_of_the_workspace(site):
    venv.create(folder := site.workspace / ".venv", symlinks=True)
    packages = sysconfig.get_path("purelib")
    site.plant(next(folder.glob("lib/*/site-packages")) / "pytest.pth", packages)
    site.expose(".venv")
    fields = {"exposed": (".venv",), "path": (str(folder / "bin"), "/usr/bin", "/bin")}
    fields["readable"] = (packages,)
    assert site.sh("python -c 'import sys; print(sys.prefix)'", **fields).output == f"{folder}\n"
    assert "1 passed" in run_pytest(site, **fields).output


def test_python_runs_through_pyenv_shims(site):
    root, _, version = sys.base_prefix.partition("/versions/")
    if not os.path.exists(f"{root}/shims/python"):
        pytest.skip("this Python does not come from pyenv")
    fields = {"path": (f"{root}/shims", "/usr/bin", "/bin"), "env": {"PYENV_VERSION": version}}
    done = site.sh("python -S -c 'import sys; print(sys.prefix)'", **fields)
    assert done.output == f"{sys.base_prefix}\n"


def test_git_commits_without_waiting_for_an_editor(site):
    done = site.sh(
        "git init -q && touch a && git add a && ! git commit -q && git commit -qm first"
        " && git log --format='%an %s'"
    )
    assert done.output.endswith("\nSeatrial first\n")


def test_asyncio_threads_and_child_processes_work(site):
    code = """
import asyncio, multiprocessing
near, far = multiprocessing.Pipe()
multiprocessing.get_context("fork").Process(target=far.send, args=("sent",)).start()
print(asyncio.run(asyncio.to_thread(near.recv)))
"""
    assert site.python(code).output == "sent\n"


def test_a_folder_on_path_does_not_open_its_surroundings(site):
    home, app = site.home, site.root / "app"
    bins = (home / "bin", home / ".local/bin", home / ".cargo/bin", app / "bin")
    programs = [site.plant(folder / "rustup", PROGRAM, 0o755) for folder in bins]
    package = site.plant(home / ".local/lib/node_modules/package.js")
    secrets = [
        site.plant(path)
        for path in (
            *(home / "secret", home / ".local/share/token", home / ".cargo/credentials.toml"),
            *(app / ".env", app / "lib/settings"),
        )
    ]
    path = (*map(str, bins), str(home), str(site.root), "/", *site.path)
    assert site.readable_among(*programs, package, *secrets, path=path) == [*programs, package]


def test_a_linked_program_brings_its_installation_and_no_more(site):
    tool = site.home / ".local/share/tools/lint"
    site.plant(tool / "pyvenv.cfg")
    library, other = site.plant(tool / "lib/code"), site.plant(tool.parent / "token")
    (folder := site.home / ".local/bin").mkdir()
    (folder / "lint").symlink_to(site.plant(tool / "bin/lint", PROGRAM, 0o755))
    (folder / "token").symlink_to(other)
    path = (str(folder), *site.path)
    assert site.run("lint", path=path).output == "ran\n"
    assert site.readable_among(library, other, path=path) == [library]


def test_rustup_finds_its_toolchains_in_a_folder_that_it_can_write_to(site, monkeypatch):
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    rustup = site.plant(site.home / ".cargo/bin/rustup", PROGRAM, 0o755)
    site.plant(site.home / ".rustup/toolchains/stable", "compiler ")
    site.plant(site.home / ".cargo/registry/crate", "crate")
    script = "cd && mkdir .rustup/tmp && cat .rustup/toolchains/stable .cargo/registry/crate"
    assert site.sh(script, path=(str(rustup.parent), *site.path)).output == "compiler crate"
    assert not (site.home / ".rustup/tmp").exists()


def test_hidden_wins_over_a_toolchain(site):
    tool = site.root / "tool"
    site.plant(tool / "pyvenv.cfg")
    library, case = site.plant(tool / "lib/code"), site.plant(tool / "lib/cases/answer")
    path = (str(tool / "bin"), *site.path)
    assert site.readable_among(library, case, path=path, hidden=(case.parent,)) == [library]
    assert site.readable_among(library, case, path=path, hidden=(tool,)) == []


def test_a_planted_virtual_environment_opens_nothing(site):
    secret = site.plant(site.home / "private/bin/script", mode=0o755)
    folder = site.workspace / ".venv"
    config = site.plant(folder / "pyvenv.cfg", f"home = {secret.parent}")
    (folder / "lib").symlink_to(secret.parent)
    (folder / "bin").mkdir()
    (folder / "bin/python").symlink_to(secret)
    site.expose(".venv")
    path = (str(folder / "bin"), str(folder / "lib"), *site.path)
    assert site.readable_among(config, secret, exposed=(".venv",), path=path) == [config]


def test_programs_of_the_workspace_come_from_the_stage(site):
    site.plant(site.workspace / "bin/tool", "#!/bin/sh\necho original\n", 0o755)
    site.plant(site.stage / "bin/tool", PROGRAM, 0o755)
    assert site.run("tool", path=(str(site.workspace / "bin"),)).output == "ran\n"


def test_relative_and_empty_entries_are_dropped(site):
    path = ("", ".", "bin", "/usr/bin:.", "/usr/bin")
    assert site.run("printenv", "PATH", path=path).output == "/usr/bin\n"
