"""One sentence becomes an agent and the checker for its work."""
