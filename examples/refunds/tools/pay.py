"""Order a refund by writing its file under `payments/`. No order is refunded twice."""

import json
import os
import sys
from pathlib import Path

claim = json.load(sys.stdin)
receipt = Path("payments", f"{claim['order']}.json")
if receipt.exists():
    sys.exit(f"{claim['order']} has been refunded already")
receipt.parent.mkdir(exist_ok=True)
receipt.write_text(json.dumps({"order": claim["order"], "amount": claim["amount"]}) + "\n")
Path(os.environ["SEATRIAL_RESULT"]).write_text(json.dumps({"receipt": str(receipt)}))
