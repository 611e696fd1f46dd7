"""What each kind of step does, through the Python API."""

import asyncio
import json

import pytest
from support.connections import Listener
from support.files import plant
from support.scripted_model import Reply, call, error, write
from support.workflows import FINAL, choice, flow, job, on, saved, to

from seatrial import Agent, Limits, SeatrialError, Workflow
from seatrial.flow.launch import Launch
from seatrial.flow.outcome import Done, Faulted, landed
from seatrial.models.connection import Connection
from seatrial.runtime.job import Options
from seatrial.store.blobs import FileBlobs
from seatrial.store.runs import all_runs
from seatrial.workflow import check
from seatrial.workflow.exploration.explore import explore
from seatrial.workspace.changes import Change, Entry, save_revision

KEEP = {"assign": {"got": "{{ event.output }}"}}
WHY = {"assign": {"got": "{{ event.error.code }}"}}
END = {"type": "final", "output": "{{ context.got }}"}
TEXT = {"type": "string"}
MANIFEST = 'format = 1\nname = "a"\npurpose = "p"\n'


def one(src="job", given=None, **more):
    """Its output is the invoke's, or the code of its failure."""
    step = job(to("end", **KEEP), to("end", **WHY), src, input={} if given is None else given)
    return flow({"work": step, "end": END}, context={"got": None}, **more)


def asking(output=TEXT, **settings):
    settings = {"prompt": "hi"} | settings if "messages" not in settings else settings
    request = {"model": "default", "input": {}, "output": output} | settings
    return one("ask", requests={"ask": request})


def deciding(**settings):
    given = {"model": "default", "prompt": "pick", "allowedEvents": ["PAY", "STOP"]} | settings
    small = {"path": "event.amount", "op": "<", "value": 10}
    events = on(PAY=to("end", small, assign={"got": "{{ event.amount }}"}), STOP="end")
    step = job(None, to("end", **WHY), "agent.decide", input=given) | events
    amount = {
        "type": "object",
        "required": ["amount"],
        "properties": {"amount": {"type": "number"}},
    }
    schemas = {"events": {"PAY": amount, "STOP": {"type": "object"}}}
    return flow({"work": step, "end": END}, context={"got": None}, schemas=schemas)


def test_a_request_sends_its_messages_and_warns_once_of_what_it_cannot_send(server, caplog):
    said = [("system", "Be brief."), ("user", "a"), ("assistant", "b"), ("user", "c")]
    document = asking(messages=[{"role": r, "content": c} for r, c in said], metadata={})
    result = Workflow(document, model=server.plays("d").model).run_sync()
    assert [(m["role"], m["content"]) for m in server.requests[0]["messages"]] == said
    assert (result.output["result"], result.turns, result.verified) == ("d", 1, False)
    assert caplog.text.count("SETTINGS_NOT_SENT") == 1 and "`metadata`" in caplog.text


def test_a_structured_request_is_wrapped_and_its_reasoning_is_dropped(server):
    shape = {"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}
    server.plays({"reasoning": "r", "result": ["x"]}, {"reasoning": "secret", "result": [1]})
    result = Workflow(asking(shape, includeReasoning=True), model=server.model).run_sync()
    assert result.output["result"] == [1] and "secret" not in json.dumps(result.output)
    server.plays({"result": ["x"]})
    assert Workflow(asking(shape), model=server.model).run_sync().output == "invalid-output"


def test_a_request_calls_its_tools(server):
    def double(n: int) -> int:
        return 2 * n

    server.plays(call("twice", n=4), "8")
    workflow = Workflow(asking(tools={"twice": {}}), tools={"twice": double}, model=server.model)
    assert (workflow.run_sync().turns, server.results) == (2, ["8"])


def test_a_request_uses_its_own_model_whose_key_is_checked_first(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}")
    assert Workflow(asking(model="ollama/scripted")).run_sync().output["result"] == "Done."
    document, ran = asking(model="openai/gpt-4.1"), []
    document["states"]["work"]["entry"] = {"type": "note"}
    result = Workflow(document, actions={"note": ran.append}).run_sync()
    assert (result.exit, result.problem.code, ran) == ("precondition_failed", "MISSING_KEY", [])


def test_a_decision_is_told_why_it_was_refused(server):
    pay = [{"result": {"type": "PAY", "amount": amount}} for amount in (50, 5)]
    result = Workflow(deciding(maxRetries=2), model=server.plays("hm", *pay).model).run_sync()
    assert (result.output, result.turns) == (5, 3)
    assert "does not allow that now" in server.said() and "choose one of" in server.said()
    assert "tools" not in server.requests[0] and "STOP" in json.dumps(server.requests[0])
    result = Workflow(deciding(maxRetries=1), model=server.plays(pay[0]).model).run_sync()
    assert (result.output, result.turns) == ("decision-exhausted", 2)


@pytest.mark.parametrize(
    ("actor", "code"),
    [
        (lambda _: 1 / 0, "function-failed"),
        (lambda _: 7, "invalid-output"),
        (lambda _: object(), "invalid-output"),
    ],
)
def test_a_bad_actor_is_its_invokes_failure(actor, code):
    workflow = Workflow(one(actors={"job": {"output": TEXT}}), actors={"job": actor})
    assert workflow.run_sync().output == code


def test_invokes_run_together_and_are_cancelled_on_exit():
    began, heard = asyncio.Event(), []

    async def slow(_):
        began.set()
        try:
            await asyncio.sleep(60)
        finally:
            heard.append("cancelled")

    async def quick(_):
        await began.wait()

    both = [job("end", "end", src)["invoke"] for src in ("quick", "slow")]
    end = FINAL | {"entry": [{"emit": {"type": "OVER"}}]}
    document = flow({"work": {"invoke": both}, "end": end}, actors={"quick": {}, "slow": {}})
    workflow = Workflow(document, actors={"quick": quick, "slow": slow}, on_emit=heard.append)
    result = workflow.run_sync()
    assert "cancelled" in heard and {"type": "OVER"} in heard
    assert (result.state, result.emitted) == ("end", ({"type": "OVER"},))


def test_a_timer_ends_work_that_hangs_and_a_short_one_is_slept_through():
    async def hang(_):
        await asyncio.sleep(60)

    work = job("end", "end") | {"after": {"20ms": to("rest")}}
    states = {"work": work, "rest": {"after": {"20ms": to("late")}}, "late": FINAL, "end": FINAL}
    assert Workflow(flow(states), actors={"job": hang}).run_sync().state == "late"


def test_a_long_timer_parks_the_run():
    result = Workflow(flow({"rest": {"after": {"PT1H": to("end")}}, "end": FINAL})).run_sync()
    assert result.exit == "waiting" and result.waiting.due in result.problem.message


def test_a_wait_that_nothing_can_end_is_an_error():
    states = {"rest": on(GO=to("end", "{{ context.open }}")), "end": FINAL}
    result = Workflow(flow(states, context={"open": "{{ input.open }}"})).run_sync({"open": False})
    assert (result.exit, result.problem.code) == ("workflow_failed", "DEAD_END")


def test_a_named_guard_judges_an_event_and_one_that_fails_stops_the_run():
    document = flow({"rest": on(GO=to("end", "knows")), "end": FINAL})
    workflow = Workflow(document, guards={"knows": lambda context, event: event["word"] == "open"})
    run_id = workflow.run_sync().run_id
    with pytest.raises(SeatrialError, match="a guard of `rest` refuses `GO`"):
        workflow.resume_sync(run_id, event={"type": "GO", "word": "shut"})
    assert workflow.resume_sync(run_id, event="GO").problem.code == "GUARD_FAILED"
    assert workflow.resume_sync(run_id, event={"type": "GO", "word": "open"}).state == "end"


def test_july_asks_for_words_and_plain_text_is_an_input(cli, work):
    document = one("agent.userInput", {"prompt": "{{ context.q }}"}, meta={"dialect": "july"})
    document["context"]["q"] = "{{ input.q }}"
    document["schemas"] = {
        "input": {"type": "object", "required": ["q"], "properties": {"q": TEXT}}
    }
    plant(work, {"w.json": json.dumps(document)})
    waiting = cli("workflow", "run", "w.json", "Who?").error
    assert (waiting["exit_code"], waiting["waiting"]["label"]) == (9, "Who?")
    assert cli("runs", "resume", waiting["run_id"], "--answer", "me").data["output"] == "me"


def test_a_person_at_a_terminal_is_asked(server):
    class Person(Listener):
        interactive, typed, shown = True, ["9", "1", "7"], None

        def ask(self, question, subject=None):
            self.shown = self.shown or subject
            return self.typed.pop(0)

    meta = {"interaction": {"label": "Pay {who}?", "events": {"PAY": {"label": "Yes"}}}}
    rest = on(PAY=to("end", assign={"got": "{{ event.amount }}"})) | {"meta": meta}
    more = {"context": {"who": "Ann", "got": 0}, "schemas": deciding()["schemas"]}
    person, workflow = Person(), Workflow(flow({"rest": rest, "end": END}, **more))
    launch = Launch(workflow._flow, Connection(server.model, [], person, False), False)
    assert asyncio.run(launch.execute({}, Options(operator=person))).output == 7
    assert (person.shown.text, person.shown.options) == ("Pay Ann?", ("Yes",))


def test_a_providers_failure_and_the_budget_stop_the_run_without_telling_the_machine(server):
    workflow = Workflow(deciding(), model=server.plays(error(401)).model)
    stopped = workflow.run_sync()
    assert (stopped.state, stopped.output) == ("work", None) and stopped.exit != "completed"
    server.plays("hm", {"result": {"type": "PAY", "amount": 5}})
    capped = Workflow(deciding(), model=server.model, limits=Limits(turns=1))
    assert capped.resume_sync(stopped.run_id).exit == "max_turns"
    roomy = Workflow(deciding(), model=server.model, limits=Limits(turns=2))
    assert (roomy.resume_sync(stopped.run_id).output, len(server.requests)) == (5, 2)


def test_calls_that_start_together_share_the_turn_cap(server):
    document = asking()
    invoke = document["states"]["work"]["invoke"] | {"onDone": KEEP}
    document["states"]["work"]["invoke"] = [invoke] * 4
    result = Workflow(document, model=server.model, limits=Limits(turns=2)).run_sync()
    assert (result.exit, result.turns, len(server.requests)) == ("max_turns", 2, 2)


def test_an_agents_changes_wait_for_the_end_and_for_a_judge(server, work, cli):
    first = job("second", "end", input="write a")
    document = one(given="write b", actors={"job": {"agent": "writer"}})
    document |= {"initial": "first"}
    document["states"] = {"first": first, "second": document["states"]["work"], "end": END}
    files = {
        "writer/agent.toml": MANIFEST + 'tools = ["Read", "Write"]',
        "writer/instructions.md": "x",
    }
    plant(work / "own", files | {"agent.toml": MANIFEST, "workflow.json": json.dumps(document)})
    peek, read = call("Read", file_path="own/workflow.json"), call("Read", file_path="a")
    server.plays(write("a", "first"), "Done.", peek, read, write("b", "second"), "Both.")
    result = Workflow.load("own", model=server.model).run_sync()
    assert (result.exit, result.verified, result.pending) == ("waiting", False, ("a", "b"))
    assert "initial" not in server.results[0] and "first" in server.results[1]
    assert (result.output, result.turns) == ("Both.", 6) and not (work / "a").exists()
    assert cli("runs", "apply", result.run_id).data["changed"] == ["a", "b"]
    with pytest.raises(SeatrialError, match="has a workflow"):
        Agent.load("own")


def script_tool(name):
    keys = f'name = "{name}"\ndescription = "d"\npath = "tools/{name}.sh"\ninput.type = "object"'
    return f"[[script_tools]]\n{keys}\n"


def test_scripts_are_guards_and_actions_and_a_failed_check_delivers_nothing(work, any_backend):
    tools = script_tool("big") + script_tool("mark")
    marked = FINAL | {"entry": {"type": "mark"}}
    states = {"pick": choice(to("yes", "big"), "no"), "yes": marked, "no": FINAL}
    files = {
        "agent.toml": f'{MANIFEST}{tools}[[checks]]\nkind = "command"\nrun = "grep -q ok mark"',
        "workflow.json": json.dumps(flow(states)),
        "tools/big.sh": 'touch litter; echo true > "$SEATRIAL_RESULT"',
        "tools/mark.sh": 'cat word > mark; echo null > "$SEATRIAL_RESULT"',
    }
    workflow = Workflow.load(plant(work.parent / "own", files))
    plant(work, {"word": "bad"})
    assert workflow.run_sync().problem.code == "CHECK_FAILED" and not (work / "mark").exists()
    plant(work, {"word": "ok"})
    result = workflow.run_sync()
    assert (result.state, result.verified, result.changed) == ("yes", True, ("mark",))


FAILS = FINAL | {"meta": {"failure": True}, "description": "Out of stock.", "output": 1}


@pytest.mark.parametrize(
    ("states", "code", "said"),
    [
        ({"a": job("ok", "bad")}, "FUNCTION_FAILED", "`bad`, since `job` failed: ZeroDivision"),
        ({"a": job("ok", "b"), "b": job("bad", "ok", "tell")}, "FAILURE_STATE", "Out of stock."),
    ],
)
def test_an_end_that_is_a_failure_says_what_led_to_it(states, code, said):
    document = flow(states | {"ok": FINAL, "bad": FAILS}, actors={"job": {}, "tell": {}})
    result = Workflow(document, actors={"job": lambda _: 1 / 0, "tell": lambda _: 1}).run_sync()
    assert (result.exit, result.state, result.problem.code) == ("workflow_failed", "bad", code)
    assert (result.output, result.verified) == (None, False) and said in result.problem.message


def test_a_result_that_waited_behind_a_guard_does_not_hide_the_failure():
    asked, returned = asyncio.Event(), asyncio.Event()

    async def late(_):
        await asked.wait()
        asyncio.current_task().add_done_callback(lambda _: returned.set())

    async def fatal(context, event):
        asked.set()
        return await returned.wait()

    regions = {"a": job("#m.ok", to("#m.bad", "fatal")), "b": job("#m.ok", None, "late")}
    states = {"both": {"type": "parallel", "states": regions}, "ok": FINAL, "bad": FAILS}
    actors = {"job": lambda _: 1 / 0, "late": late}
    document = flow(states, actors={"job": {}, "late": {}})
    result = Workflow(document, actors=actors, guards={"fatal": fatal}).run_sync()
    assert (result.state, result.problem.code) == ("bad", "FUNCTION_FAILED")


@pytest.mark.parametrize("fails", [False, True])
def test_an_end_that_is_a_failure_delivers_no_files(work, any_backend, fails):
    tool = script_tool("mark")
    end = FINAL | {"entry": {"type": "mark"}, "meta": {"failure": fails}}
    files = {
        "agent.toml": f'{MANIFEST}{tool}[[checks]]\nkind = "command"\nrun = "test -f mark"',
        "workflow.json": json.dumps(flow({"a": choice("end"), "end": end})),
        "tools/mark.sh": 'touch mark; echo null > "$SEATRIAL_RESULT"',
    }
    result = Workflow.load(plant(work.parent / "own", files)).run_sync()
    assert (result.verified, (work / "mark").exists()) == (not fails, not fails)


def test_a_name_that_nothing_supplies_keeps_it_from_starting():
    workflow = Workflow(one())
    assert workflow.check()[0].code == "unbound-actor"
    assert workflow.simulate({"invokes": {"job": [3]}}).output == 3
    with pytest.raises(SeatrialError, match="needs the actor"):
        workflow.run_sync()
    assert all_runs() == []


def test_many_runs_share_one_proof(monkeypatch):
    proofs = []
    monkeypatch.setattr(check, "explore", lambda *given: proofs.append(given) or explore(*given))
    workflow = Workflow(flow({"end": FINAL}, properties=[{"finishes": True}]))
    assert ([workflow.run_sync().exit for _ in range(2)], len(proofs)) == (["completed"] * 2, 1)


def test_an_agent_cannot_pass_by_editing_the_workflows_check(server, work, cli, any_backend):
    files = {
        "writer/agent.toml": MANIFEST + 'tools = ["Read", "Write"]',
        "writer/instructions.md": "x",
    }
    document = one(given="go", actors={"job": {"agent": "writer"}})
    plant(work, files | {"w.json": json.dumps(document), "judge.sh": "exit 1"})
    server.plays(call("Read", file_path="judge.sh"), write("judge.sh", "exit 0"), "Done.")
    failed = cli("workflow", "run", "w.json", "--check", "sh judge.sh", *server.options).error
    assert (failed["exit_code"], failed["findings"][0]["code"]) == (6, "PROTECTED")
    assert (work / "judge.sh").read_text() == "exit 1"


def test_work_that_runs_together_joins_its_changes_unless_they_clash(work):
    blobs = FileBlobs(work)

    def revision(**files):
        made = ((path, Entry("file", blobs.put(text))) for path, text in files.items())
        return save_revision([Change(path, None, entry) for path, entry in made], blobs)

    done = Done(None, "", revision(b=b"2"))
    assert landed(done, revision(a=b"1"), blobs) == revision(a=b"1", b=b"2")
    with pytest.raises(Faulted) as raised:
        landed(done, revision(b=b"1"), blobs)
    assert raised.value.error["code"] == "conflict"


def test_an_agents_call_that_a_rule_asks_about_parks_the_workflow(server, work, cli):
    files = {"writer/agent.toml": MANIFEST + 'tools = ["Write"]', "writer/instructions.md": "x"}
    plant(work, files | {"w.json": json.dumps(one(actors={"job": {"agent": "writer"}}))})
    server.plays(write("a", "1"), write("b", "2"), "Done.")
    rules = ("--ask", "Write", "--on-ask", "wait", "--apply", *server.options)
    run_id = cli("workflow", "run", "w.json", *rules).error["run_id"]
    again = cli("runs", "resume", run_id, "--approve").error
    assert again["question"]["input"]["file_path"].endswith("b") and "--approve" in again["hint"]
    data = cli("runs", "resume", run_id, "--reject").data
    assert (data["changed"], data["turns"], len(server.requests)) == (["a"], 3, 3)


@pytest.mark.parametrize(
    ("schema", "verified"),
    [
        ({}, False),
        ({"description": "A total.", "tpye": "object", "format": "date"}, False),
        ({"properties": {"n": {}}, "required": [], "additionalProperties": True}, False),
        ({"anyOf": [{"type": "object"}, {}]}, False),
        ({"type": "object"}, True),
        ({"allOf": [{"properties": {"n": {"minimum": 0}}}]}, True),
        ({"properties": {"m": False}}, True),
    ],
)
def test_a_schema_that_nothing_could_break_verifies_nothing(schema, verified):
    document = flow({"end": FINAL | {"output": {"n": 1}}}, schemas={"output": schema})
    result = Workflow(document).run_sync()
    assert (result.exit, result.output, result.verified) == ("completed", {"n": 1}, verified)


def test_a_state_can_hold_its_requests_answer_to_the_prompt(server):
    output = {"type": "object", "properties": {"names": {"type": "array", "items": TEXT}}}
    document = asking(output, prompt="Who came? Jo did.")
    document["states"]["work"]["meta"] = {"grounded": {"names": "quote"}}
    server.plays({"result": {"names": ["Jo", "Al"]}}, {"result": {"names": ["Jo"]}})
    ended = Workflow(document, model=server.model).run_sync().output
    assert ended["result"] == {"names": ["Jo"]}


def test_each_request_of_a_state_is_held_to_the_fields_that_it_has(server):
    document = asking({"type": "object", "properties": {"output": TEXT}}, prompt="Jo")
    work = document["states"]["work"]
    aside = {"src": "agent.generateText", "input": {"model": "default", "prompt": "aside"}}
    work |= {"meta": {"grounded": {"output": "quote"}}, "invoke": [work["invoke"], aside]}
    answers = iter(("Al", "Jo"))
    server.plays(lambda r: {"result": {"output": next(answers)}} if "response_format" in r else "a")
    assert Workflow(document, model=server.model).run_sync().output["result"] == {"output": "Jo"}


@pytest.mark.parametrize(
    ("inner", "wrong", "right"),
    [
        ({"items": [{"$ref": "#/properties/n"}]}, ["1"], [1]),
        (
            {"$id": "urn:t", "properties": {"a": TEXT, "b": {"$ref": "#/properties/a"}}},
            {"b": 1},
            {"b": "1"},
        ),
    ],
)
def test_references_keep_their_meaning_in_the_wrapped_schema(server, inner, wrong, right):
    output = {"type": "object", "properties": {"n": {"type": "number"}, "t": inner}}
    server.plays({"result": {"t": wrong}}, {"result": {"t": right}})
    assert Workflow(asking(output), model=server.model).run_sync().output["result"] == {"t": right}


SAMPLING = {"temperature": 0, "topP": 0.5, "topK": 3.0, "seed": 7, "stopSequences": ["END"]}
SAMPLED = {"temperature": 0, "top_p": 0.5, "top_k": 3, "seed": 7, "stop": ["END"], "max_tokens": 99}


@pytest.mark.parametrize("document", [asking, deciding])
def test_sampling_reaches_the_model_also_after_a_resume(cli, server, work, document):
    file = saved(work, document(maxOutputTokens=99, **SAMPLING))
    assert "-setting" not in cli("workflow", "check", file).stdout
    run_id = cli("workflow", "run", file, "{}", *server.plays(error(400)).options).error["run_id"]
    (first,) = server.requests
    server.plays({"result": {"type": "STOP"}})
    assert cli("runs", "resume", run_id).data["state"] == "end"
    assert server.requests == [first] and first.items() >= SAMPLED.items()
    assert cli("runs", "replay", run_id).status == 0


@pytest.mark.parametrize("output", [TEXT, {"type": "object"}])
def test_a_reply_that_reaches_the_requests_cap_fails_it(cli, server, output):
    server.plays(Reply("Dear", finish="length"), "Sir")
    result = Workflow(asking(output, maxOutputTokens=5), model=server.model).run_sync()
    assert (result.output, result.turns, len(server.requests)) == ("invalid-output", 1, 1)
    assert [cli("runs", "replay", run.id).status for run in all_runs()] == [0, 0]


@pytest.mark.parametrize(
    ("key", "value"),
    [("temperature", "hot"), ("topP", 2), ("messages", [{"role": "robot", "content": "a"}])],
)
def test_a_faulty_setting_from_a_template_fails_the_request_unsent(server, key, value):
    document = asking(**{key: "{{ input.v }}"}) | {"context": {"got": None, "v": "{{ input }}"}}
    document["states"]["work"]["invoke"]["input"] = {"v": "{{ context.v }}"}
    result = Workflow(document, model=server.model).run_sync(value)
    assert (result.output, server.requests) == ("invalid-input", [])


def test_a_decision_whose_allowed_events_are_null_offers_none(server):
    document = deciding(allowedEvents="{{ context.got }}")
    assert Workflow(document, model=server.model).run_sync().output == "decision-exhausted"
    assert server.requests == []
