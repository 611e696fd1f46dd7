"""Where a run fires hooks, and the hooks that a model answers."""
