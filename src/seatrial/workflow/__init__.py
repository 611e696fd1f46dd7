"""Workflows: state machines in JSON. Nothing here does I/O, or reads a clock or a random source."""

from typing import Literal

Dialect = Literal["current", "july"]

MAX_STATES = 200_000  # that a search visits by default: a few seconds, and a few hundred megabytes
