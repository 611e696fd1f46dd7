"""Workflows: state machines in JSON. Nothing here does I/O, or reads a clock or a random source."""
