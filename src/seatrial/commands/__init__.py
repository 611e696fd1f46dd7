"""One table of typed commands. Frontends are derived from it."""
