"""A refund that is reported as paid has a receipt, for the order and the amount of the claim."""

import json
import sys
from pathlib import Path

submission = json.loads(Path(sys.argv[1]).read_text())
claim, output = json.loads(submission["input"]), submission["output"]
if (output["outcome"] == "paid") != ("receipt" in output):
    sys.exit("there must be a receipt if, and only if, the refund was paid")
if "receipt" in output:
    receipt = Path(output["receipt"])
    paid = json.loads(receipt.read_text()) if receipt.is_file() else None
    if paid != {"order": claim["order"], "amount": claim["amount"]}:
        sys.exit(f"{receipt} holds {paid}, which is not what was claimed")
