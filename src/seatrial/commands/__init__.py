"""One table of typed commands. Frontends are derived from it.

Each folder is an area: `table.py` has its rows, `parameters.py` what they take, and the other files
their handlers. The files at this level are what the areas share.
"""
