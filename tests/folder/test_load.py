import json
import os

import pytest
from support.agent_folders import SUPPORT, altered
from support.files import plant, snapshot

from seatrial import SeatrialError
from seatrial.folder.digest import folder_digest
from seatrial.folder.load import load_folder
from seatrial.folder.save import appearing, write_folder


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("purpose", "purpse", "unknown key `purpse`; the nearest known one is `purpose`"),
        ("field =", "feild =", "`feild` in `checks[0]`; the nearest known one is `field`"),
        ("kind =", "knid =", "the nearest known one is `kind`"),
        ('"grounded"', '"groundd"', "the nearest known one is `grounded`"),
        ("[[checks]]", "[[check]]", "the nearest known one is `checks`"),
        ("required", "requird", "the nearest known one is `required`"),
        ("{ enum", "{ enun", "in `output.properties.label`; the nearest known one is `enum`"),
        ('field = "order"', 'field = "ordr"', "unknown field `ordr`"),
        ("[output]", 'tools = ["Reed"]\n[output]', "the nearest known one is `Read`"),
        ("[output]", "limits.turn = 1\n[output]", "the nearest known one is `turns`"),
        ("[output]", "limits.usd = -1\n[output]", "above zero"),
        ('"object"', '"objet"', "not a valid JSON Schema"),
        ("[output]", '[output]\n"$ref" = "file:///etc/hostname"', "not a valid JSON Schema"),
        ("[output]", "[output]\nconst = 2026-01-01", "which JSON lacks"),
        ("format = 1", "format = 2", "reads format 1"),
        ("format = 1", 'format = "1"', "must be the number 1, without quotes"),
        ("format = 1", "format = true", "must be the number 1"),
        ("[output]", 'limits.axes.gpu = "5"\n[output]', "`limits.axes.gpu` must be a number"),
        ("[output]", "limits.axes.gpu = 0\n[output]", "`axes.gpu` must be above zero"),
        ("format = 1", "format = ", "line 1"),
        ("format = 1", "x = " + "[" * 5000, "nested"),
        ("format = 1", "#" * (1 << 20), "larger than"),
        ('"grounded"\nfield = "order"', '"pattern"\nregex = "("', "not a regular expression"),
        ('"grounded"\nfield = "order"', '"file_exists"\npath = "../x"', "stay inside"),
        ('"grounded"\nfield = "order"', '"script"\npath = "checks/x.py"', "does not exist"),
        ('"grounded"\nfield = "order"', '"command"\nrun = " "', "not blank"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_manifest_says_what_to_change(work, old, new, said):
    with pytest.raises(SeatrialError) as error:
        load_folder(plant(work, altered(old, new)))
    assert said in str(error.value)
    assert error.value.problem.path.endswith("agent.toml")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("reference", "refrence", "`reference`"),
        ('"input"', '"files": {"../x": ""}, "input"', "stay inside"),
        ('"input"', '"files": {"a": "", "a/b": ""}, "input"', "is a file"),
        ('"input"', '"files": {"a": 1}, "input"', "`files.a` must be text"),
        ('"A-1042"}', "NaN}", "not finite"),
    ],
)
def test_a_faulty_case_is_named(work, old, new, said):
    with pytest.raises(SeatrialError, match=rf"1\.json.*{said}"):
        load_folder(plant(work, altered(old, new, "cases/1.json")), with_cases=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_mean_the_same(work, encoding):
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in SUPPORT.items()}
    clean, other = plant(work / "clean", SUPPORT), plant(work / "other", saved)
    first, second = (load_folder(path, with_cases=True) for path in (clean, other))
    assert first == second
    assert folder_digest(first, clean) == folder_digest(second, other)


def test_a_written_folder_loads_as_it_was(work):
    folder = load_folder(plant(work / "a", SUPPORT), with_cases=True)
    with appearing(work / "deep/b") as partial:
        write_folder(folder, partial)
        assert not (work / "deep").exists()
    assert load_folder(work / "deep/b", with_cases=True) == folder


def test_an_interrupted_folder_leaves_nothing(work):
    with pytest.raises(KeyboardInterrupt), appearing(work / "deep/a") as partial:
        (partial / "x").touch()
        raise KeyboardInterrupt
    assert snapshot(work) == {}


def test_a_folder_never_appears_over_another(work):
    with pytest.raises(SeatrialError, match="already exists"), appearing(work / "a") as partial:
        (partial / "x").touch()
        (work / "a").mkdir()
    assert list(snapshot(work)) == ["a"]


@pytest.mark.parametrize("regex", ["a{99999999999999}", "(" * 5000])
def test_an_expression_that_cannot_be_compiled_is_named(work, regex):
    with pytest.raises(SeatrialError, match="not a regular expression"):
        load_folder(plant(work, altered('"grounded"', f'"pattern"\nregex = "{regex}"')))


def digest(path):
    return folder_digest(load_folder(path), path)


def test_the_digest_covers_a_linked_skill(work):
    agent, kept = plant(work / "a", SUPPORT), plant(work / "kept", {"SKILL.md": "Old."})
    (agent / "skills").mkdir()
    (agent / "skills/s").symlink_to(kept)
    (kept / "circle").symlink_to(agent / "skills")
    before = digest(agent)
    (kept / "SKILL.md").write_text("New.")
    assert digest(agent) != before


def test_the_digest_covers_the_agents_that_a_workflow_invokes(work):
    actors = {"sort": {"agent": "../a"}, "self": {"agent": "."}, "gone": {"agent": "x"}, "n": 1}
    files = {"agent.toml": SUPPORT["agent.toml"], "workflow.json": json.dumps({"actors": actors})}
    agent, flow = plant(work / "a", SUPPORT), plant(work / "w", files)
    before = digest(flow)
    (agent / "cases/1.json").unlink()
    assert digest(flow) == before
    (agent / "instructions.md").write_text("Guess.")
    assert digest(flow) != before


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "pipe") for name in ("instructions.md", "cases/a.json")),
        *((name, "loop") for name in ("checks/a.py", "cases", "agents/a")),
    ],
)
def test_a_pipe_or_a_loop_of_links_is_refused(work, name, kind):
    manifest = 'format = 1\nname = "a"\npurpose = "p"\ntools = ["Delegate"]\n'
    manifest += 'checks = [{ kind = "script", path = "checks/a.py" }]\n'
    manifest += 'subagents = [{ path = "agents/a" }]\n' * (name == "agents/a")
    plant(work, {"agent.toml": manifest, "instructions.md": "Do.", "checks/a.py": "", name: ""})
    (file := work / name).unlink()
    os.mkfifo(file) if kind == "pipe" else file.symlink_to(file.name)
    with pytest.raises(SeatrialError, match=name) as refusal:
        load_folder(work, with_cases=True)
    assert refusal.value.problem.code == "INVALID_AGENT"
