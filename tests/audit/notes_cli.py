"""A tool that passes every check of `cli audit`. `--fault=NAME`, given first, breaks one rule."""

import json
import os
import sys
import time

WORDS = sys.argv[1:]
FAULT = WORDS.pop(0).removeprefix("--fault=") if WORDS and WORDS[0].startswith("--fault=") else ""
FLAGS = ("--json", "--dry-run", "--yes", "--verbose", "--quiet", "--help")
COMMANDS = {  # its argument, an example of it, whether it writes, whether it destroys
    "list": (None, "", False, False),
    "count": ("path", "notes.txt", False, False),
    "create": ("name", "milk", True, False),
    "delete": ("name", "milk", True, True),
}
STATUS = {"INVALID_ARGUMENT": 2, "MISSING_ARGUMENT": 2, "NOT_FOUND": 3, "PERMISSION_DENIED": 4}
ENV = os.environ


def value_of(option):
    if option not in WORDS[:-1]:
        return None
    place = WORDS.index(option)
    return [WORDS.pop(place), WORDS.pop(place)][1]


FORMAT, FIELDS = value_of("--format"), value_of("--fields")
AGENT = ENV.get("AI_AGENT") or ENV.get("AGENT")
if FAULT == "agent-detection":
    AGENT = AGENT if AGENT == "1" or not sys.stdout.isatty() else None
ATTENDED = sys.stdout.isatty() and not AGENT and not ENV.get("CI")
JSON_FLAG = "--json" in WORDS and FAULT != "json-ignored"
FORMAT = FORMAT or ("json" if JSON_FLAG or not ATTENDED else "text")
PLAIN = (ENV.get("NO_COLOR") and FAULT != "no-color") or (
    ENV.get("TERM") == "dumb" and FAULT != "dumb-terminal"
)
FORCED = ENV.get("FORCE_COLOR") and FAULT != "force-color"
COLOR = FORMAT == "text" and bool(FORCED or (ATTENDED and not PLAIN))


def stamped(**fields):
    now = time.localtime() if FAULT == "local-time" else time.gmtime()
    zone = "+00:00" if FAULT == "utc-timestamps" else "Z"
    return fields | {"command": "notes", "timestamp": time.strftime("%FT%T", now) + zone}


def emit(document, stream=sys.stdout):
    gaps = (", ", ": ") if FAULT == "compact-json" else (",", ":")
    print(json.dumps(document, separators=gaps), file=stream, flush=True)


def tagged(tag, message):
    line = message if FAULT == "severity-tags" else f"[{tag}] {message}"
    print(f"\x1b[31m{line}\x1b[0m" if COLOR else line, file=sys.stderr)


def fail(code, message):
    status = 1 if FAULT == "exit-codes" and code == "NOT_FOUND" else STATUS[code]
    hint = {"hints-run": "Try notes --help", "hint-prose": "notes list to see them"}
    error = stamped(code=code, exit_code=status, message=message)
    if FAULT != "hints-present" or code != "NOT_FOUND":
        error["hint"] = hint.get(FAULT, "notes --help")
    if FAULT == "structured-errors":
        del error["message"]
    if FAULT == "stdout-data-only":
        print("Something went wrong.")
    emit({"error": error}, sys.stderr) if FORMAT != "text" else tagged("ERROR", message)
    sys.exit(status)


def inform(message):
    if FORMAT == "text":
        tagged("INFO", message)
    else:
        code = {} if FAULT == "diagnostics" else {"code": "STEP"}
        emit({"diagnostic": stamped(severity="info", message=message, **code)}, sys.stderr)


def answer(data, **more):
    records = data if isinstance(data, list) else [data]
    if FIELDS and FAULT != "fields":
        data = records = [{key: each[key] for key in FIELDS.split(",")} for each in records]
    if FORMAT == "text":
        for each in records:
            print((" │ " if FAULT == "text-output" else "\t").join(map(str, each.values())))
    elif FORMAT == "jsonl":
        for each in [records] if FAULT == "jsonl" else records:
            emit(each)
    else:
        more |= {"no-nulls": {"page": None}, "portable-json": {"took": float("nan")}}.get(FAULT, {})
        version = {} if FAULT == "json-output" else {"version": "1.0"}
        print("\ufeff" * (FAULT == "utf8"), end="")
        emit({"metadata": stamped(tool="notes", **version, **more), "data": data})


def traits(name):
    _, _, writes, destroys = COMMANDS[name]
    return {
        "description": f"Does {name}.",
        "supports_json": True,
        "supports_dry_run": writes,
        "idempotent": True,
        "destructive": destroys,
    }


def describe():
    emit(
        {
            "tool": "notes",
            "version": "1.0",
            "description": "Keeps notes.",
            "commands": [{"name": name, **traits(name)} for name in COMMANDS],
            "global_flags": FLAGS,
            "output_formats": ["json", "jsonl", "text"],
            "mcp_available": True,
            "schema_command": "notes schema",
            "context_files": ["AGENTS.md"],
            "profile": "human" if ATTENDED and FAULT != "describe" else "agent",
            "format": FORMAT,
            "color": COLOR,
            "interactive": ATTENDED,
        }
    )


def schema():
    commands = []
    for name, (argument, example, _, _) in COMMANDS.items():
        typed = {} if FAULT == "schema" else {"type": "string"}
        kind = "array" if name == "list" and FAULT != "output-schema" else "object"
        output = {"properties": {"data": {"type": kind}}, "required": ["metadata", "data"]}
        parameters = {"properties": {argument: typed}, "required": [argument]} if argument else {}
        entry = {
            "command": f"notes {name}",
            "parameters": {"type": "object", **parameters},
            "output_schema": {"$ref": "file:///etc/hostname"} if FAULT == "far-ref" else output,
            "exit_codes": dict.fromkeys("01234", "as usual"),
            "examples": [{"command": f"notes {name} {example} --json", "description": "So."}],
        }
        commands.append(entry | traits(name))
    emit({"commands": commands})


def mcp():
    about = "Lists notes. " * (1000 if FAULT == "mcp-size" else 1)
    tool = {"name": "list", "description": about}
    tool |= {} if FAULT == "mcp" else {"inputSchema": {"type": "object"}}
    for request in map(json.loads, sys.stdin):
        reply = {"result": {"tools": [tool]} if request["method"] == "tools/list" else {}}
        if FAULT == "newest-mcp-only" and "_meta" not in request.get("params", {}):
            reply = {"error": {"code": -32601, "message": "no handshake"}}
        if "id" in request:
            emit({"jsonrpc": "2.0", "id": request["id"], **reply})


def count(path):
    real = os.path.abspath(path) if FAULT == "path-allow-list" else os.path.realpath(path)
    if AGENT and not real.startswith(os.getcwd() + "/"):
        fail("PERMISSION_DENIED", "the path leads outside")
    if not os.path.isfile(path):
        fail("NOT_FOUND", "there is no such file")
    answer({"bytes": os.path.getsize(path)})


def change(name, note):
    file, dry = f"{ENV['HOME']}/{note}.note", "--dry-run" in WORDS
    if name == "delete" and not dry and "--yes" not in WORDS:
        if FAULT == "no-prompt" and not AGENT:
            input("Sure? ")
        if FAULT == "tty-prompt" and sys.stdin.isatty():
            input("Sure? ")
        consent = {"confirmation": AGENT, "json-consents": "--json" in WORDS}
        if not consent.get(FAULT):
            fail("MISSING_ARGUMENT", "deleting needs `--yes`")
    if not dry or FAULT == "dry-run":
        if name == "create":
            with open(file, "a" if FAULT == "idempotence" else "w") as opened:
                opened.write(note)
        elif os.path.exists(file):
            os.remove(file)
    if dry:
        answer({"actions": [f"{name} {note}"], "summary": "nothing changed"}, dry_run=True)
    else:
        answer({"name": note})


def main():
    name, *arguments = [word for word in WORDS if word not in FLAGS] or ["--help"]
    if "--help" in WORDS or name == "--help":
        return print("Commands:\n" + "\n".join(f"  {each}  Does it." for each in COMMANDS))
    if not "".join(WORDS).isprintable() and FAULT != "control-characters":
        fail("INVALID_ARGUMENT", "an argument holds a control character")
    if "--verbose" in WORDS and "--quiet" in WORDS:
        fail("INVALID_ARGUMENT", "`--verbose` and `--quiet` exclude each other")
    if name in ("describe", "schema", "mcp") and FAULT != "undeclared":
        return globals()[name]()
    if name not in COMMANDS or len(arguments) != bool(COMMANDS[name][0]):
        fail("INVALID_ARGUMENT", "that is not a command")
    if "--verbose" in WORDS or (FAULT == "severity-floor" and "--quiet" not in WORDS):
        inform(f"doing {name}")
    if name == "list":
        notes = sorted(each for each in os.listdir(ENV["HOME"]) if each.endswith(".note"))
        return answer([{"name": each, "done": False} for each in notes])
    return count(*arguments) if name == "count" else change(name, *arguments)


if __name__ == "__main__":
    main()
