import shlex

from support.scripted_model import catalogue, error

from seatrial.models.providers import PROVIDERS


def model_problems(data):
    return [problem for problem in data["problems"] if "SANDBOX" not in problem["code"]]


def test_every_presets_key_is_listed_and_no_server_is_asked(cli, work):
    (work / ".env").write_text("GOOGLE_API_KEY=hush")
    data = cli("doctor", "--json").data
    assert data["keys"].keys() > {provider.key_variable for provider in PROVIDERS.values()}
    assert [name for name, is_set in data["keys"].items() if is_set] == ["GOOGLE_API_KEY"]
    assert data["model"].startswith("gemini/")
    assert "examined" not in data


def test_a_model_is_looked_up_afresh_and_called_only_if_asked(cli, server):
    server.catalogue = catalogue({"id": "gpt-4.1", "context_length": 7000})
    options = ["--model", "gpt-4.1", "--base-url", server.url]
    seen = cli("doctor", *options, "--json").data["examined"]
    assert (seen["catalogue"], seen["window"], seen["price"]["input"]) == ("exact", 7000, 2)
    assert server.requests == []
    shown = cli("doctor", *options, "--call", "--format", "text").stdout
    assert "7,000 tokens" in shown
    assert "answered by gpt-4.1 ($0.0003)" in shown
    assert (len(server.gets), [r["max_completion_tokens"] for r in server.requests]) == (2, [64])


def test_a_missing_model_is_not_called_and_its_hint_runs(cli, server):
    data = cli("doctor", "--model", "scriptd", "--base-url", server.url, "--call", "--json").data
    (problem,) = model_problems(data)
    assert (data["examined"]["catalogue"], server.requests) == ("missing", [])
    assert cli(*shlex.split(problem["hint"])[1:], "--json").data["examined"]["catalogue"] == "exact"


def test_what_goes_wrong_is_listed(cli, server):
    server.plays(error(401)).catalogue = error(404)
    data = cli("doctor", *server.options, "--call", "--json").data
    codes = [problem["code"] for problem in model_problems(data)]
    assert codes == ["MODEL_UNVERIFIED", "PROVIDER_REFUSED"]
    assert cli("doctor", "--base-url", server.url, "--json").error["code"] == "MISSING_ARGUMENT"


def test_a_spent_quota_hints_a_call_that_shows_it_and_leads_no_further(cli, server):
    server.plays(error(402))
    hinted = shlex.split(cli("do", "go", *server.options).error["hint"])[1:]
    (problem,) = model_problems(cli(*hinted, "--json").data)
    assert (problem["code"], problem.get("hint")) == ("QUOTA_EXCEEDED", None)
    lines = cli(*hinted, "--format", "text").stdout.splitlines()
    at = next(n for n, line in enumerate(lines) if "add credit" in line)
    assert lines[at - 1].startswith("problems ")
