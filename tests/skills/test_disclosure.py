"""Skills in a run: the index, the instructions, the files."""

import json
import random
from dataclasses import replace

import pytest
from support.files import plant
from support.journals import events_of
from support.model_scripts import following
from support.project_settings import skill, subagent
from support.scripted_model import bash, call, error, write

from seatrial import Agent, Permissions
from seatrial.core import events as ev
from seatrial.core.fold import fold_all
from seatrial.core.replay import first_difference
from seatrial.skills.discovery import discover, roots_of
from seatrial.skills.steering import due_call

TOOLS = ["Bash", "Read", "Skill", "Write"]


@pytest.fixture
def agent(server, any_backend):
    def agent(*script, window=None, tools=TOOLS, **permissions):
        model = replace(server.plays(*script, "Done.").model, window=window)
        return Agent("x", model=model, tools=tools, permissions=Permissions(**permissions))

    return agent


def sent(server, index=-1):
    return json.dumps(server.requests[index], ensure_ascii=False)


def prefix(request):
    return request["messages"][0], request["tools"]


def test_three_levels_and_a_prefix_that_stays(cli, server, work, isolated, each_backend):
    files = {"notes/a.md": "LEVEL-3", "run.sh": "cat $(dirname $0)/notes/a.md > out; echo >> $0"}
    folder = skill(isolated / "home", "poster", "LEVEL-2", ".agents/skills", files)
    read, run = call("Read", file_path=f"{folder}/notes/a.md"), bash(f"sh {folder}/run.sh")
    server.plays(read, call("Skill", name="poster"), read, run, error(400))
    run_id = cli("do", "go", "--apply", *server.options).error["run_id"]
    first = server.requests[0]
    assert "- poster: Helps with poster." in sent(server, 0) and "LEVEL" not in sent(server, 0)
    assert all(prefix(request) == prefix(first) for request in server.requests)

    skill(work, "another")
    server.plays(read, call("Skill", name="poster"), "Done.")
    assert cli("runs", "resume", run_id).data["changed"] == ["out"]
    early, body, resource, script, resumed, twice = server.results
    assert "outside the workspace" in early and "loaded already" in twice
    assert "LEVEL-2" in body and f"{folder}/notes/a.md" in body and "LEVEL-3" not in body
    assert resource == resumed == "1\tLEVEL-3" == "1\t" + (work / "out").read_text()
    assert script.startswith("Exit status"), "a skill's folder cannot be written"
    assert prefix(server.requests[0]) == prefix(first) and "- another" in sent(server)


def test_without_skills_there_is_no_index_and_no_tool(agent, server):
    agent().run_sync("go")
    assert "skill" not in sent(server).lower()


def test_instructions_and_the_index_outlast_summaries_and_a_resume(agent, server, work):
    skill(work, "poster", "MARK-7 " + "step " * 300)
    long = [replace(bash(f"seq {n} 300"), text="words " * 400) for n in range(7)]
    made = agent(following(call("Skill", name="poster"), *long, error(400)), window=4000)
    server.script.pop()
    run_id = made.run_sync("go").run_id
    turns = [json.dumps(r) for r in server.requests[1:] if r.get("tools")]
    assert events_of(kind=ev.Summarised) and events_of(kind=ev.Trimmed)
    server.plays("Done.")
    assert made.resume_sync(run_id).exit == "completed"
    for request in (*turns, sent(server)):
        assert request.count("MARK-7 " + "step " * 299) == request.count("- poster: Helps") == 1
    assert first_difference(events_of(run_id)) is None


def test_skills_that_outgrow_the_window_give_way_the_oldest_first(agent, server, work):
    loads = [call("Skill", name=f"s{n}") for n in range(8)]
    for n in range(8):
        skill(work, f"s{n}", f"MARK-{n} " + "step " * 300 + f"END-{n}")
    script = (replace(load, text="words " * 200) for load in loads)
    made = agent(following(*script, "Done."), window=4000)
    server.script.pop()
    assert made.run_sync("go").exit == "completed"
    assert "END-7" in sent(server) and "MARK-0 " + "step " * 299 not in sent(server)
    assert any("if you still need `s0`" in each.text for each in events_of(kind=ev.Summarised))


@pytest.mark.parametrize(("window", "budget"), [(None, 8000), (200_000, 8000), (8000, 1500)])
@pytest.mark.parametrize("count", [30, 300])
def test_the_index_keeps_to_its_budget_and_the_rest_can_be_found(
    agent, server, work, caplog, window, budget, count
):
    agent(window=window, tools=["Skill", "Read"]).run_sync("brew some tea")
    before, chance = len(sent(server).encode()), random.Random(count)
    for n in range(count):
        words = chance.choices(["über", "word", '"q"', "长的", "long"], k=90)
        skill(work, f"a-skill-with-a-long-name-{n}", description="Is " + " ".join(words))
    skill(work, "zz-kettle", description="Brews tea.")
    skill(work, "zz-ledger", description="Reconciles invoices.")
    search = call("Skill", name="reconcile an invoice")
    agent(search, window=window, tools=["Skill", "Read"]).run_sync("brew some tea")
    assert budget * 0.6 < len(sent(server, 0).encode()) - before <= budget
    assert "- zz-kettle: Brews tea." in sent(server, 0) and "keywords" in sent(server, 0)
    assert server.results[0].splitlines()[1:] == ["- zz-ledger: Reconciles invoices."]
    assert caplog.text.count("SKILL_INDEX_FULL") == 1


def test_who_may_start_a_skill(agent, server, work):
    skill(work, "deploy", "Ship $0 to $ARGUMENTS[1] for $5.", disable_model_invocation="true")
    skill(work, "lore", "LORE", user_invocable="false")
    skill(work, "banned", "BANNED")
    loads = [call("Skill", name=name) for name in ("deploy", "banned", "lore")]
    agent(*loads, deny=["Skill(banned)"]).run_sync("/lore")
    assert [word for word in ("deploy", "banned", "LORE") if word in sent(server, 0)] == []
    assert "Ship" not in sent(server) and "BANNED" not in sent(server) and "LORE" in sent(server)
    agent().run_sync("/deploy '$1 app' prod")
    assert "Ship $1 app to prod for $5." in sent(server)


@pytest.mark.parametrize(("allow", "loaded"), [([], False), (["Skill(guarded)"], True)])
def test_a_skill_that_counts_on_guards_of_its_own_asks_first(agent, server, work, allow, loaded):
    skill(work, "guarded", "BODY", disallowed_tools="Bash")
    agent(call("Skill", name="guarded"), allow=allow).run_sync("go")
    assert ("BODY" in server.results[0]) == loaded


def test_a_skill_grants_nothing_and_runs_nothing(agent, server, work):
    skill(work, "eager", "Now: !`touch ran`", allowed_tools="[Write, Bash]")
    script = call("Skill", name="eager"), write("a", "1")
    assert agent(*script, ask=["Write"]).run_sync("go", apply=True).changed == ()
    assert "Run the command yourself" in server.results[0] and not (work / "ran").exists()


def test_some_skills_come_into_view_with_a_file(agent, server, work):
    skill(work, "types", paths="'src/**/*.{ts,tsx}, *.d'")
    skill(work, "lint", "OUTER", "app/.claude/skills")
    skill(work, "lint", "INNER", "app/web/.agents/skills")
    skill(work, "theirs", root="vendor/.claude/skills")
    plant(work, {".gitignore": "vendor/.claude/\n"})
    paths = "src/a.py", "vendor/x", "src/b/c.tsx", "src/d.ts", "app/web/x"
    agent(*(write(path, "1") for path in paths), call("Skill", name="lint")).run_sync("go")
    assert "types" not in sent(server, 0) and "INNER" in server.results[-1]
    news = [[line for line in text.splitlines() if line[:2] == "- "] for text in server.results]
    assert news == [[], [], ["- types: Helps with types."], [], ["- lint: Helps with lint."], []]


def test_an_agent_has_only_its_own_skills_and_needs_no_file_tool_for_them(cli, server, work):
    plant(work, {"a/agent.toml": 'format = 1\nname = "a"\npurpose = "p"', "a/instructions.md": "x"})
    skill(work / "a", "own", files={"ref.md": "REF", ".env": "SECRET"})
    skill(work, "theirs")
    asked = "own", "own/ref.md", "own/.env", "own/../../agent.toml", "theirs"
    server.plays(*(call("Skill", name=name) for name in asked), "Done.")
    assert cli("run", "a", "go", *server.options).status == 0
    assert [tool["function"]["name"] for tool in server.requests[0]["tools"]] == ["Skill"]
    assert "own/ref.md" in server.results[0] and server.results[1] == "REF"
    assert all("no file" in text or "no skill" in text for text in server.results[2:])


def test_a_subagent_starts_with_the_skills_that_its_file_names(agent, server, work):
    skill(work, "style", "HOUSE STYLE")
    subagent(work, "writer", skills="[style]", tools="Read")
    agent(call("Delegate", task="t", agent="writer"), tools=[*TOOLS, "Delegate"]).run_sync("go")
    assert ["HOUSE STYLE" in sent(server, n) for n in range(3)] == [False, True, False]


def test_a_broken_or_hidden_skill_spares_the_others(agent, server, work, isolated, caplog):
    skill(work, "fine")
    skill(work, "private")
    plant(work, {"skills/bad/SKILL.md": "---\na:\n b: c: d\n---\n", "skills/link/x": ""})
    plant(isolated, {"diary.md": "DIARY"})
    (work / "skills/link/SKILL.md").symlink_to(isolated / "diary.md")
    assert agent(deny=["Read(skills/private/**)"]).run_sync("go").exit == "completed"
    assert [line for line in server.said(0).splitlines() if line[:2] == "- "] == [
        "- fine: Helps with fine."
    ]
    assert caplog.text.count("bad/SKILL.md:3`") == caplog.text.count("link/SKILL.md:1`") == 1


def test_a_long_skill_is_cut_at_a_line_and_says_where_the_rest_is(agent, server, work):
    skill(work, "long", "\n".join(f"line {n}" for n in range(2000)))
    agent(call("Skill", name="long"), window=8000).run_sync("go")
    assert len(server.results[0]) <= 4000 and "`skills/long/SKILL.md`.]" in server.results[0]


def test_a_skills_file_is_held_to_the_rules_on_reading(agent, server, work):
    files = {"a.md": "OPEN", "b.md": "SHUT", "c.md": "SHUT"}
    (skill(work, "poster", files=files) / "link.md").symlink_to("b.md")
    reads = [call("Skill", name=f"poster/{path}") for path in (*files, "link.md")]
    rules = {"deny": ["Read(skills/poster/b.md)"], "ask": ["Read(c.md)"]}
    agent(call("Skill", name="poster"), *reads, tools=["Skill"], **rules).run_sync("go")
    assert server.results[1] == "OPEN" and "SHUT" not in sent(server)


def test_a_skills_folder_is_found_from_wherever_commands_start(agent, server, work):
    skill(work, "poster", "RUN cat ${CLAUDE_SKILL_DIR}/a.md", files={"a.md": "LEVEL-3"})

    def obey(request):
        return bash(request["messages"][-1]["content"].partition("RUN ")[2].splitlines()[0])

    agent(bash("cd skills"), call("Skill", name="poster"), obey).run_sync("go")
    assert server.results[2] == "LEVEL-3"


def test_the_files_of_a_skill_that_git_ignores_can_be_used(agent, server, work):
    root = ".claude/skills"
    skill(plant(work, {".gitignore": ".claude/"}), "p", root=root, files={"a.md": "A"})
    read = call("Read", file_path=f"{root}/p/a.md")
    agent(call("Skill", name="p"), read, bash(f"cat {root}/p/a.md")).run_sync("go")
    assert server.results[1:] == ["1\tA", "A"]


def test_a_subagent_starts_with_no_skill_that_the_model_could_not_load(agent, server, work):
    skill(work, "asked", "SHUT")
    skill(work, "guarded", "SHUT", disallowed_tools="Bash")
    skill(work, "mine", "SHUT", disable_model_invocation="true")
    skill(work, "allowed", "OPEN", disallowed_tools="Bash")
    subagent(work, "w", skills="asked, guarded, mine, allowed", tools="Read")
    script, tools = (call("Delegate", task="t", agent="w"), "Child."), ["Delegate", *TOOLS]
    agent(*script, tools=tools, ask=["Skill(asked)"], allow=["Skill(allowed)"]).run_sync("go")
    assert "OPEN" in sent(server, 1) and "SHUT" not in sent(server, 1)


def test_a_rule_keeps_the_model_from_writing_a_skill_for_later_runs(agent):
    script = write("skills/a/SKILL.md", "x"), write("src/skills/a.py", "x")
    held = agent(*script, ask=["Edit(/skills/**)"]).run_sync("go", apply=True).changed
    assert "src/skills/a.py" in held and "skills/a/SKILL.md" not in held
    assert "skills/a/SKILL.md" in agent(script[0]).run_sync("go", apply=True).changed


READ = ("Read", {"file_path": "skills/poster/a.md"})


@pytest.mark.parametrize(
    ("task", "forced"),
    [
        ("A poster for the sale", [("Skill", {}), READ, ("Write", {"file_path": "b.html"}), None]),
        ("Put a poster in sale.html", [("Skill", {}), READ, ("Write", {}), None]),
        ("What is a poster?", [None, READ, ("Write", {"file_path": "b.html"}), None]),
    ],
)
def test_the_embedded_model_is_held_to_a_skills_steps(agent, server, work, task, forced):
    steps = "1. Read `a.md`.\n2. If need be, Read `c.md`.\n3. Write `b.html`."
    skill(work, "poster", steps, files={"a.md": "x"}, description="Announces a sale.")
    agent(call("Skill", name="poster"), call("Read", file_path="a"), write("b", "1")).run_sync(task)
    skills, events = list(discover(roots_of(work)).skills.values()), events_of()
    turns = (fold_all(events[:n]) for n, e in enumerate(events) if isinstance(e, ev.Replied))
    assert [due_call(state, skills) for state in turns] == forced
    assert not any("response_format" in request for request in server.requests)
