"""Skills as people write them load, and one that cannot spares the others."""

import json
import os

import pytest
from support.files import plant

from seatrial.core.problem import Malformed
from seatrial.skills.skill import read_skill


def listed(cli):
    outcome = cli("skill", "list")
    said = [json.loads(line)["diagnostic"]["message"] for line in outcome.stderr.splitlines()]
    return {each["name"]: each["description"] for each in outcome.data}, said


def test_a_description_that_is_not_yaml_loads_with_one_warning_that_has_its_line(work, cli):
    forms = [" Use for: invoices", "\n  Use for: invoices", "Use for: invoices"]
    forms += [" >-\n\tUse for:\n\tinvoices", " > Use for: invoices", " Use\n \n  for: invoices"]
    for n, form in enumerate(forms):
        plant(work, {f"skills/s{n}/SKILL.md": f"---\nname: s{n}\ndescription:{form}\n---\nBody"})
    found, said = listed(cli)
    assert list(found.values()) == ["Use for: invoices"] * len(forms)
    assert [f"s{n}/SKILL.md:3`" in each for n, each in enumerate(said)] == [True] * len(forms)


def test_marks_fences_and_missing_parts_hide_no_skill(work, cli):
    files = {
        "bom": "\ufeff---\r\nname: bom\r\ndescription: Café\r\n---\r\nBody",
        "dots": "--- # x\nname: dots\ndescription: Café\n...\nBody",
        "long": "\n----\nname: long\ndescription: Café\n---- \nBody",
        "nameless": "---\ndescription: Café\n---\nBody",
        "plain": "# Title\n\nCafé\n\nMore",
        "windows": "---\nname: windows\ndescription: Café\n---\n".encode("cp1252"),
    }
    plant(work, {f"skills/{name}/SKILL.md": text for name, text in files.items()})
    found, said = listed(cli)
    assert found == dict.fromkeys(files, "Café")
    assert [each.split("/SKILL.md")[0].rpartition("/")[2] for each in said] == list(files)[3:]


def test_other_tools_keys_load_and_are_kept_and_only_lint_objects(work, cli):
    more = "user-invocable: false\ntags: [a, b]\nallowed-tools: [Read, Grep]\n"
    plant(work, {"skills/a/SKILL.md": f"---\nname: a\ndescription: d\n{more}---\nBody"})
    shown = cli("skill", "show", "a")
    assert (shown.stderr, shown.data["for_user"]) == ("", False)
    assert shown.data["fields"]["tags"] == ["a", "b"]
    assert shown.data["fields"]["allowed-tools"] == ["Read", "Grep"]
    assert cli("skill", "lint").status == 6


def test_what_is_no_readable_file_is_named_once_and_spares_the_others(work, cli):
    top = plant(work / "skills", {"good/SKILL.md": "---\nname: good\ndescription: d\n---\n"})
    plant(top, {"open\nx/SKILL.md": "---\nname: a\n", "folder/SKILL.md/x": "", "fifo/x": ""})
    os.mkfifo(plant(top, {"loop/x": ""}) / "fifo/SKILL.md")
    for link, target in {"loop/SKILL.md": "SKILL.md", "ring": "ring", "back": "."}.items():
        (top / link).symlink_to(target)
    found, said = listed(cli)
    assert (list(found), len(said)) == (["good"], 5)
    assert all("is left out" in each and each.isprintable() for each in said)
    assert len(cli("skill", "lint").error["findings"]) == 6  # `good` has no body


@pytest.mark.parametrize("name", ["../up", "a/b", '"a\\e[2J"', ".."])
def test_a_name_like_a_path_or_with_a_control_character_is_refused(work, name):
    folder = plant(work / "a", {"SKILL.md": f"---\nname: {name}\ndescription: d\n---\n"})
    with pytest.raises(Malformed, match="not safe"):
        read_skill(folder / "SKILL.md", "user")


@pytest.mark.parametrize("name", ["x" * 256, "[a]", "a<b>"], ids=["long", "list", "tag"])
def test_an_unfit_name_gives_way_to_the_folders(work, name):
    folder = plant(work / "a\x07b", {"SKILL.md": f"---\nname: {name}\ndescription: d\n---\n"})
    skill, remark = read_skill(folder / "SKILL.md", "user")
    assert (skill.name, remark.line) == ("a-b", 2)


@pytest.mark.parametrize(
    ("line", "field", "value", "warned"),
    [
        ("disable-model-invocation: ture", "for_model", False, True),
        ("paths: a/*.{x,{y,z}}, b", "paths", ("a/*.{x,{y,z}}", "b"), False),
        (f"paths: '{'*a' * 9}'", "paths", (), True),
        (f"paths: '{'{' * 60_000}'", "paths", (), True),
        ("description: e", "description", "e", True),
    ],
    ids=["flag", "braces", "stars", "long", "twice"],
)
def test_a_doubtful_field_gets_a_warning(work, line, field, value, warned):
    folder = plant(work / "a", {"SKILL.md": f"---\nname: a\ndescription: d\n{line}\n---\n"})
    skill, remark = read_skill(folder / "SKILL.md", "user")
    assert (getattr(skill, field), bool(remark)) == (value, warned)
