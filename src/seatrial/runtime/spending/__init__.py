"""Caps on cost, time and other budgets."""
