"""What a strong model would reply for one file job: total the sales of each region."""

import json

SENTENCE = "Total the amounts in sales.csv by region, into totals.json"
KIND = {"kind": "files"}
CONTRACT = {
    "name": "sales-totals",
    "input": None,
    "reads": [{"path": "sales.csv", "holds": "the columns region and amount"}],
    "writes": [{"path": "totals.json", "holds": "sums", "required": True, "judged": True}],
    "commands": [],
    "tools": [],
    "rules": [
        "Each region's total is the sum of its amounts.",
        "No region is extra or absent.",
    ],
    "unjudged": [],
    "assumptions": [],
    "left_out": [],
}
CHECK = """\
import csv, json, sys
wanted = {}
for row in csv.DictReader(open("sales.csv", encoding="utf-8-sig")):
    wanted[row["region"]] = wanted.get(row["region"], 0) + int(row["amount"])
try:
    got = json.load(open("totals.json"))
except (OSError, ValueError):
    sys.exit("totals.json is missing or is not JSON")
for region in {*wanted, *got}:
    if got.get(region) != wanted.get(region):
        sys.exit(f"{region} has {got.get(region)}, but its amounts make {wanted.get(region)}")
"""
AGENT = {"method": "Add the amounts up with a program."}


def wrong(rule, old, new, path="totals.json"):
    return {"rule": rule, "why": "a slip", "edits": [{"path": path, "old": old, "new": new}]}


def spoilers(n):
    return [wrong(1, f"{n + 100}", f"{n + 101}"), wrong(2, "{", '{"nowhere": 1, ')]


def case(n):
    totals = {f"zone{n}": n + 100}
    sales = f"region,amount\nzone{n},{n}\nzone{n},100\n"
    return {
        "files": [{"path": "sales.csv", "content": sales}],
        "right": [{"path": "totals.json", "content": json.dumps(totals)}],
        "truth": f"import json\nassert json.load(open('totals.json')) == {totals}",
        "wrong": spoilers(n),
    }


def cases(**first):
    return {"cases": [case(1) | first, *map(case, range(2, 6))]}


def checker(check=CHECK, **more):
    return {"check": check, "faulty_cases": [], "cannot_judge": []} | more


def remembering(count):
    """A checker that knows the first cases' answers by heart."""
    known = [case(n)["right"][0]["content"] for n in range(1, count + 1)]
    return checker(
        "import os, sys\n"
        f"if not os.path.exists('totals.json') or open('totals.json').read() not in {known}:\n"
        "    sys.exit('unknown: ' + open('sales.csv').read())"
    )
