"""What is wrong with a machine that builds, as far as can be told without running it.

An error stops a run, so a rule gives one only where it is sure. Where a schema is open, or a value
is known only at run time, it warns or says nothing.
"""
