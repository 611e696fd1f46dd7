"""A rule closes on a worker what it closed on the client."""

import json
import random
from pathlib import Path

from support.files import plant

from seatrial.cluster.restrictions import with_restrictions
from seatrial.core.permissions import parse_rule
from seatrial.core.permissions.paths import expression
from seatrial.runtime.rights.permissions import Permissions

FILES = ("a", "b", "a/a", "a/b", "b/a", "b/a/b", "a/b/a/b")


def closed(rules, workspace, home):
    patterns = [expression(parse_rule(rule, "deny", ""), str(workspace), home) for rule in rules]
    return {file for file in FILES if any(each.match(f"{workspace}/{file}") for each in patterns)}


def test_any_rule_closes_the_same_files_in_a_copy_of_the_workspace():
    home, chance, some = Path.home().resolve(), random.Random(0), 0
    workspace = home / "a/b"
    for _ in range(300):
        start = chance.choice(("~/", f"/{home}/", "../", "../../", "./../", "/", "./", ""))
        names = chance.choices(("a", "a", "b", "b", "*", "**", "[ab]"), k=chance.randint(1, 4))
        rule = f"Read({start}{'/'.join(names)}{chance.choice(('', '', '/'))})"
        sent = with_restrictions(Permissions(deny=(rule,)), workspace, [workspace], settings=False)
        here = closed([rule], workspace, str(home))
        assert closed(sent.deny, workspace, str(home)) == here, (rule, sent.deny)
        assert closed(sent.deny, "/w/x/y/z", "/worker") >= here, (rule, sent.deny)
        some += bool(here)
    assert 75 < some < 300


def test_a_rule_of_the_users_settings_keeps_its_anchor_and_its_effect(isolated):
    rules = {
        "deny": ["Read(/in/one/key)", "Bash(rm *)"],
        "ask": ["Edit(/in/*/a)"],
        "allow": ["Bash"],
    }
    user = plant(isolated / "user-seatrial", {"settings.json": json.dumps({"permissions": rules})})
    inputs = user.resolve() / "in"
    sent = with_restrictions(Permissions(), inputs, [inputs / "one", inputs / "two"], settings=True)
    assert (sent.deny, sent.ask) == (("Read(/key)", "Bash(rm *)"), ("Edit(/a)",))
    assert not sent.allow
