"""A project's settings, hooks and subagents, as people write them for Claude Code."""

import json

from support.files import plant


def settings(work, file=".claude/settings.json", **content):
    plant(work, {file: json.dumps(content, indent=2)})


def hooks(**commands):
    """Each is a command, or a matcher and a command."""
    pairs = {event: c if isinstance(c, tuple) else ("", c) for event, c in commands.items()}
    return {
        event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]
        for event, (matcher, command) in pairs.items()
    }


def says(event, **fields):
    """A command that replies with these fields for its event."""
    return f"echo '{json.dumps({'hookSpecificOutput': {'hookEventName': event, **fields}})}'"


def subagent(work, name, body="Do it.", **fields):
    head = "".join(f"{key}: {value}\n" for key, value in fields.items())
    text = f"---\nname: {name}\ndescription: Use for: {name} work\n{head}---\n{body}\n"
    plant(work, {f".claude/agents/{name}.md": text})


def skill(top, name, body="Do it.", root="skills", files=(), **fields):
    """`files` are the skill's others. An underscore in a field's name stands for a hyphen."""
    fields = {"name": name, "description": f"Helps with {name}."} | fields
    head = "".join(f"{key.replace('_', '-')}: {value}\n" for key, value in fields.items())
    return plant(top / root / name, {"SKILL.md": f"---\n{head}---\n{body}\n", **dict(files)})
