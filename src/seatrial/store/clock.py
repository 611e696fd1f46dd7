"""The time, as every record states it."""

from datetime import UTC, datetime


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
