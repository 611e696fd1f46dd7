import random

import pytest

from seatrial.core.history import LOST, NO_OUTPUT, Repairer, repaired
from seatrial.core.messages import Assistant, ToolCall, ToolResult, User

TASK = User("task")


def asks(*ids, text="", author="me", arguments="{}"):
    calls = tuple(ToolCall(id, "tool", arguments, {"signature": id}) for id in ids)
    return Assistant(text, calls, {"thought": "t"}, author)


def texts(history):
    return [(m.call_id, m.text) for m in repaired(history, "me") if isinstance(m, ToolResult)]


def test_a_sound_history_is_left_as_it_is():
    history = [TASK, asks("a", "b"), ToolResult("a", "1"), ToolResult("b", "2"), Assistant("ok")]
    assert all(new is old for new, old in zip(repaired(history, "me"), history, strict=True))


def test_a_call_without_a_result_gets_one():
    assert texts([TASK, asks("a", "b"), ToolResult("b", "2"), User("more")]) == [
        ("a", LOST),
        ("b", "2"),
    ]


def test_a_result_without_a_call_and_a_second_result_are_dropped():
    history = [TASK, ToolResult("x", "?"), asks("a"), ToolResult("a", "1"), ToolResult("a", "2")]
    assert texts(history) == [("a", "1")]


def test_a_result_that_is_early_or_late_is_moved_to_its_call():
    history = [TASK, ToolResult("a", "1"), asks("a", "b"), User("wait"), ToolResult("b", "2")]
    assert [type(m) for m in repaired(history, "me")[2:]] == [ToolResult, ToolResult, User]
    assert texts(history) == [("a", "1"), ("b", "2")]


def test_ids_that_a_server_uses_again_are_told_apart():
    history = [TASK, asks("0"), ToolResult("0", "1"), asks("0", "0")]
    found = texts([*history, ToolResult("0", "2"), ToolResult("0", "3")])
    assert [text for _, text in found] == ["1", "2", "3"]
    assert len({id for id, _ in found}) == 3


def test_blank_text_is_left_out_and_an_empty_result_gets_words():
    history = [TASK, Assistant("\n"), User(" "), asks("a", text="\n\n"), ToolResult("a", "")]
    _, message, result = repaired(history, "me")
    assert (message.text, result.text) == ("", NO_OUTPUT)


@pytest.mark.parametrize("arguments", ['{"content":"one\\ntw', "[1]", "", '{"a": NaN}'])
def test_arguments_that_are_no_json_object_are_not_sent_back(arguments):
    assert repaired([TASK, asks("a", arguments=arguments)], "me")[1].calls[0].arguments == "{}"


def test_opaque_blocks_go_back_only_to_their_author():
    own, other = (repaired([TASK, asks("a")], author)[1] for author in ("me", "you"))
    assert (own.opaque, own.calls[0].opaque) == ({"thought": "t"}, {"signature": "a"})
    assert (other.opaque, other.calls[0].opaque) == ({}, {})


@pytest.mark.parametrize("seed", range(20))
def test_any_history_comes_out_sound_and_stays_so(seed):
    rng = random.Random(seed)
    ids, words = ["", "a", "b", "c", "a_1", "a_2", "call"], ["", " \n", "text"]
    for _ in range(50):
        makers = (
            lambda: User(rng.choice(words)),
            lambda: asks(*rng.choices(ids, k=rng.randint(0, 3)), text=rng.choice(words)),
            lambda: ToolResult(rng.choice(ids), rng.choice(words)),
        )
        history = [TASK, *(rng.choice(makers)() for _ in range(rng.randint(0, 12)))]
        mended, owed, seen = repaired(history, rng.choice(["me", "you"])), [], []
        for message in mended:
            assert message.text.strip() or message.calls
            if isinstance(message, ToolResult):
                assert owed.pop(0) == message.call_id
            else:
                assert not owed
                owed = [call.id for call in getattr(message, "calls", ())]
                seen += owed
        assert not owed and all(seen) and len(set(seen)) == len(seen)
        assert len(seen) == sum(len(getattr(message, "calls", ())) for message in history)
        assert repaired(mended, "me") == mended


@pytest.mark.parametrize("seed", range(20))
def test_repairing_as_a_history_grows_equals_repairing_it_whole(seed):
    rng = random.Random(seed)
    ids, words = ["", "a", "b", "a_1", "call"], ["", " \n", "text", "other"]
    for _ in range(10):
        repairer, history, author = Repairer(), [TASK], "me"
        for _ in range(15):
            asked = rng.choices(ids, k=rng.randint(0, 3))
            history += [asks(*asked, text=rng.choice(words), arguments=rng.choice(["{}", "{"]))]
            history += [ToolResult(id, rng.choice(words)) for id in asked]
            at = rng.randrange(len(history))
            match rng.randrange(25):
                case 0:
                    del history[at]
                case 1:
                    history.insert(at, ToolResult(rng.choice(ids), "stray"))
                case 2:
                    history.append(ToolResult(rng.choice(ids), "late"))
                case 3:
                    history.pop()
                case 4:
                    author = rng.choice(["me", "you"])
                case 5 | 6 | 7:
                    history.insert(rng.choice([at, -1]), User(rng.choice(words)))
            assert repairer.repaired(tuple(history), author) == repaired(history, author)


def test_an_old_message_is_not_repaired_again():
    repairer, history = Repairer(), (TASK, asks("a", arguments="{"), ToolResult("a", "ok"))
    first = repairer.repaired(history, "me")
    assert repairer.repaired((*history, User("more")), "me")[1] is first[1] is not history[1]
