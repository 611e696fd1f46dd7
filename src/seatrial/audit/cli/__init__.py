"""Audits any command-line program by running it in the sandbox."""
