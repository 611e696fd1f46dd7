"""A room: its vocabulary, its compiler, its gate and its pictures."""

import sys
from pathlib import Path

# The subagent's folder holds `bodies`, so that it can be checked and run without this one.
sys.path.append(str(Path(__file__).resolve().parents[2] / "agents" / "object" / "checks"))
