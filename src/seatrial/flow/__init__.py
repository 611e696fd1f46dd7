"""Run a workflow: the pure interpreter, fed from a journal and from the work that it asks for."""
