"""A file job with ready-made checks: the agent changes a workspace, and the files are judged."""
