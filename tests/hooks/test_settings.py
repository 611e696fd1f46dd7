import random

import pytest

from seatrial.core.problem import SeatrialError
from seatrial.hooks import HookEvent, parse_hooks

TRUE = {"type": "command", "command": "true"}


def parse(value):
    return parse_hooks(value, lambda *keys: "/".join(map(str, ("s", *keys))))


def one(handler, event="PreToolUse", **group):
    return {event: [{"hooks": [handler], **group}]}


def test_every_event_is_read_with_its_default_timeout():
    hooks, problems = parse({event.value: [{"hooks": [TRUE]}] for event in HookEvent})
    assert (len(hooks), problems) == (27, ())
    unusual = {hook.event: hook.timeout for hook in hooks if hook.timeout != 600}
    assert unusual == {"UserPromptSubmit": 30, "SessionEnd": 1.5}


@pytest.mark.parametrize(
    ("value", "place"),
    [
        ([], "s"),
        ({"Stop": {}}, "s/Stop"),
        ({"Stop": [TRUE]}, "s/Stop/0"),
        (one(TRUE, matcher="Bash("), "s/PreToolUse/0/matcher"),
        (one(TRUE, matcher=["Bash"]), "s/PreToolUse/0/matcher"),
        (one("true"), "s/PreToolUse/0/hooks/0"),
        (one({"command": "true"}), "s/PreToolUse/0/hooks/0"),
        (one(TRUE | {"command": " "}), "s/PreToolUse/0/hooks/0"),
        (one({"type": "http", "url": "file:///x"}), "s/PreToolUse/0/hooks/0/url"),
        *(
            (one(TRUE | {key: wrong}), f"s/PreToolUse/0/hooks/0/{key}")
            for key, wrong in [
                *(("timeout", each) for each in (0, True, "5", float("inf"), float("nan"))),
                *(("type", "comand"), ("command", "a\0"), ("args", "x"), ("args", [1])),
                *(("async", "yes"), ("if", 1), ("shell", "powershell")),
            ]
        ),
    ],
)
def test_a_malformed_hook_stops_the_run_and_names_its_place(value, place):
    with pytest.raises(SeatrialError) as caught:
        parse(value)
    assert (caught.value.problem.code, caught.value.problem.path) == ("INVALID_SETTINGS", place)


def test_a_misspelt_event_is_an_error_with_the_nearest_name():
    with pytest.raises(SeatrialError, match="did you mean `PreToolUse`"):
        parse(one(TRUE, "preToolUse"))


@pytest.mark.parametrize("event", ["Stop", "PreToolUse", "PermissionRequest"])
def test_a_guard_that_cannot_be_run_is_an_error(event):
    with pytest.raises(SeatrialError, match="`powershell` cannot be run"):
        parse(one(TRUE | {"shell": "powershell"}, event))


@pytest.mark.parametrize(
    ("value", "kept", "words"),
    [
        (one(TRUE, "PostToolBatch"), 0, "`PostToolUse`"),
        (one({"type": "prompt"}, "SessionStart"), 0, "skipped"),
        (one(TRUE | {"if": "Bash"}, "Stop"), 0, "never runs"),
        (one(TRUE | {"timout": 5}), 1, "`timeout`"),
    ],
)
def test_what_is_passed_over_gives_a_warning(value, kept, words):
    hooks, (problem,) = parse(value)
    assert (len(hooks), problem.severity) == (kept, "warning")
    assert words in problem.message


def test_a_description_is_one_line_that_hides_nothing():
    handler = TRUE | {"command": "a\n\x1b[2Kb", "if": "Bash(git *)"}
    (hook,), _ = parse(one(handler, matcher="Bash"))
    assert hook.description == r"PreToolUse (Bash) if Bash(git *): a\n\x1b[2Kb"
    assert (hook.source, hook.condition) == ("s/PreToolUse/0/hooks/0", "Bash(git *)")


def test_any_handler_is_read_or_reported_or_refused():
    chance = random.Random(1)
    keys = ["type", "command", "args", "url", "headers", "timeout", "if", "async", "shell"]
    values = [None, True, 1, -1.5, "", "http", "http://[", "\ud800", [], [None], {}, {"a": 1}]
    for _ in range(500):
        handler = TRUE | {key: chance.choice(values) for key in chance.sample(keys, 2)}
        try:
            hooks, problems = parse(one(handler))
        except SeatrialError as error:
            assert error.problem.code == "INVALID_SETTINGS"
        else:
            assert hooks or problems
