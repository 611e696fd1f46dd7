"""Draw a workflow: `diagram` says what to show, and `mermaid` and `svg` each show it."""
