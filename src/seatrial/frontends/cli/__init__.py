"""The command line: its grammar, its mistakes and its completion."""
