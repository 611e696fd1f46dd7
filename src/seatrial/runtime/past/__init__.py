"""Runs that have ended or wait: reading them, and acting on them."""
