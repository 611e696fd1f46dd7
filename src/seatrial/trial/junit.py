"""A trial as JUnit XML: a suite for each model, and a test for each of the agent's attempts."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from seatrial.trial.scores import Attempt, Score, Trial

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(trial: Trial) -> bytes:
    """The plain harness is no test of the agent, so its counts are only properties."""
    own = [score for score in trial.scores if score.arm == "agent"]
    root = Element("testsuites", _texts(name=trial.agent, **_totals(own)))
    for score in own:
        name = f"{trial.agent} on {score.model}"
        suite = SubElement(root, "testsuite", _texts(name=name, skipped=0, **_totals([score])))
        properties = SubElement(suite, "properties")
        for each in (other for other in trial.scores if other.model == score.model):
            counts = {"right": each.right, "refused": each.refused, "wrong": each.wrong}
            for mark, share in counts.items():
                facts = _texts(name=f"{each.arm}.{mark}", value=share.count)
                SubElement(properties, "property", facts)
        for attempt in trial.attempts:
            if (attempt.model, attempt.arm) == (score.model, "agent"):
                _add_case(suite, name, attempt)
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _add_case(suite: Element, name: str, attempt: Attempt) -> None:
    facts = _texts(classname=name, name=attempt.case, time=attempt.seconds)
    case = SubElement(suite, "testcase", facts)
    if attempt.mark != "right":
        kind = "wrong but delivered" if attempt.mark == "wrong" else "refused"
        failure = SubElement(case, "failure", _texts(type=kind, message=f"{kind}: {attempt.why}"))
        failure.text = f"seatrial runs show {attempt.run_id}"


def _totals(scores: list[Score]) -> dict[str, object]:
    return {
        "tests": sum(score.cases for score in scores),
        "failures": sum(score.cases - score.right.count for score in scores),
        "errors": 0,
        "time": round(sum(score.seconds for score in scores), 1),
    }


def _texts(**values: object) -> dict[str, str]:
    return {key: _NOT_XML.sub("\ufffd", str(value)) for key, value in values.items()}
