"""Frontends parse and render. They decide nothing."""
