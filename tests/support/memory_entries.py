"""Memory entries, as a model saves them and as a person writes them."""

import json
from datetime import UTC, datetime, timedelta

from seatrial import Agent
from seatrial.store.home import state_folder
from support.files import plant
from support.scripted_model import Reply

TEAM = ".seatrial/memory"


def remember(name="db", **fields):
    usual = {"type": "reference", "description": "The database", "content": "It is on port 5433."}
    return Reply(calls=[("Remember", json.dumps({"name": name} | usual | fields))])


def entry(description="About it", body="A fact.", days=0.0, type="project"):
    saved = datetime.now(UTC) - timedelta(days=days)
    return f"---\ntype: {type}\ndescription: {description}\nsaved: {saved}\n---\n{body}\n"


def team(work, **entries):
    plant(work, {f"{TEAM}/{name}.md": text for name, text in entries.items()})


def many(work, count=8, body="BODY-{n}.", description="Topic {n}"):
    """`n0` is the newest."""
    texts = (entry(description.format(n=n), body.format(n=n), n / 1000) for n in range(count))
    team(work, **{f"n{n}": text for n, text in enumerate(texts)})


def private_files():
    return sorted(path for path in (state_folder() / "memory").rglob("*") if path.is_file())


def agent(server, *tools, model=None, **options):
    return Agent("x", model=model or server.model, tools=["Remember", *tools], **options)


def heard(request):
    """Everything that a request says after its system prompt."""
    return "\n".join(m["content"] or "" for m in request["messages"][1:])
