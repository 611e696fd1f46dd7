"""One short run on the embedded model, which stays in Seatrial's cache between CI runs."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

AGENT = Path(__file__).parents[1] / "examples" / "delivery-note"
TASK = "Parcel ZX-4471 never arrived, and the courier says that it is lost."
EXPECTED = {"status": "lost", "tracking_number": "ZX-4471"}


def main() -> int:
    command = [sys.executable, "-m", "seatrial", "run", AGENT, TASK, "--model", "local", "--json"]
    with tempfile.TemporaryDirectory() as state:
        env = os.environ | {"SEATRIAL_HOME": state}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=3000)
    if done.returncode:
        error = json.loads(done.stderr.splitlines()[-1])["error"]
        unavailable = error["code"] == "MODEL_UNAVAILABLE"
        print("SKIP:" if unavailable else "FAIL:", error["message"], error.get("details", ""))
        return 0 if unavailable else 1
    data = json.loads(done.stdout)["data"]
    right = data["verified"] and data["output"] == EXPECTED
    print("ok:" if right else "FAIL:", json.dumps(data))
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
