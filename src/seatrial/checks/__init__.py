"""The verifier, and the ready-made checks that it runs."""
