"""Hold what the command printed to what `schema` declares."""

import json

import jsonschema_rs

from seatrial.commands.schemas.errors import diagnostic_schema, error_schema


def faults(schema, document):
    validator = jsonschema_rs.Draft202012Validator(schema, validate_formats=True)
    return [f"{e.instance_path}: {e.message[:400]}" for e in validator.iter_errors(document)]


def require_declared_stderr(outcome):
    lines = [json.loads(line) for line in outcome.stderr.splitlines()]
    if outcome.status:
        assert faults(error_schema(), lines.pop()) == []
    for line in lines:
        assert faults(diagnostic_schema(), line) == []
