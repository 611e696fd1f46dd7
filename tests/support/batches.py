"""What the tests of batches share."""

import csv
import json

PRICE = ("--price", "100,0")  # a cent for each call


def task_of(request):
    return request["messages"][1]["content"]


def sort_email(request):
    order = next((word for word in task_of(request).split() if word.startswith("A-")), "invented")
    return {"label": "billing", "order": order}


def emails(*numbers):
    return "id,task\n" + "".join(f"e{n},Refund A-{n} please\n" for n in numbers)


def rows_in(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream) if file.suffix == ".csv" else map(json.loads, stream))


def warnings(outcome):
    lines = (json.loads(line).get("diagnostic", {}) for line in outcome.stderr.splitlines())
    return [line["code"] for line in lines if line.get("severity") == "warn"]
