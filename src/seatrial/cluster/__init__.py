"""Runs on many machines: Temporal supervises, and PostgreSQL keeps the journals."""
