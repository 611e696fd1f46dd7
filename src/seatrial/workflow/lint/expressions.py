"""Templates that give nothing: a run treats any slip in one as a missing value, in silence."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from seatrial.core.problem import Problem, Severity
from seatrial.core.text import names
from seatrial.workflow.findings import finding
from seatrial.workflow.lint.advice import Advisor
from seatrial.workflow.lint.places import quoted
from seatrial.workflow.lint.scopes import Site, shape_at
from seatrial.workflow.lint.shapes import ANY, Shape, described, inside, is_firm, present
from seatrial.workflow.templates import Lookup, Text

_PLAIN = re.compile(r"[\w$@.-]+")
_LITERAL = re.compile(r"true|false|null|undefined|-?[\d.]+")
_OPERATOR = re.compile(r"""[\[\]()!<>=&|?'"`{}]|\s(?:[-+*/%]|and|or|not|in|is|if)\s""")
_ROOTS = ("context", "event", "input")


def expressions(sites: Iterable[Site]) -> Iterator[Problem]:
    advisor = Advisor()
    for site in sites:
        for place, lookup, is_in_text in site.lookups():
            if fault := _fault(site, place, lookup, advisor):
                yield fault
            elif is_in_text and _holds_objects(shape_at(site.scope, lookup.path)):
                text = f"{quoted(place)} has {quoted(lookup.written)} in a text, where an object is"
                text += " JSON here but `[object Object]` upstream"
                fix = "name its fields, if it must be portable"
                yield finding("object-in-text", site.path, text, fix, "warning")
        for place, part in site.parts():
            if isinstance(part, Text) and part.parts[1:] and _is_braced(part):
                text = f"{quoted(place)} starts and ends with a template, so upstream takes it"
                text += " for one path and finds nothing"
                fix = "put text before or after it, if it must be portable"
                yield finding("ambiguous-template", site.path, text, fix, "warning")


def _is_braced(text: Text) -> bool:
    last = text.parts[-1]
    return isinstance(text.parts[0], Lookup) and (isinstance(last, Lookup) or last.endswith("}}"))


def _holds_objects(shape: Shape) -> bool:
    items = (each for form in shape if form.type == "array" for each in form.at("0"))
    return any(form.type == "object" for form in (*shape, *items))


def _fault(site: Site, place: str, lookup: Lookup, advisor: Advisor) -> Problem | None:
    path, written = lookup.path, lookup.written
    reads = f"{quoted(place)} reads {quoted(written or '{{ }}')}"
    shape = shape_at(site.scope, path)
    if site.atom and "}}" in written:
        fault = f"{quoted(place)} has two templates, which are taken for one path"
        return finding("ambiguous-template", site.path, fault, _guard_fix(written))
    # A key may hold any character, so an odd one counts only if no such key is known.
    is_odd = not _PLAIN.fullmatch(written) and not present(shape)
    if not path or is_odd or _LITERAL.fullmatch(written) or _has_operator(written, shape):
        fault = f"{reads}, which is always missing, as a template holds only a dotted path"
        fix = _guard_fix(written) if site.atom else _value_fix(written)
        return finding("invalid-expression", site.path, fault, fix)
    if path[0] not in site.scope:
        code = "expression-out-of-scope" if path[0] in _ROOTS else "unknown-path"
        fault = f"{reads}, but only {' and '.join(map(quoted, site.scope))} can be seen there"
        return finding(code, site.path, fault, _scope_fix(site, lookup, advisor))
    if not present(shape):
        fault, fix = _last_step(site, lookup, advisor)
        severity: Severity = "error" if is_firm(shape) else "warning"
        return finding("unknown-path", site.path, f"{reads}, but {fault}", fix, severity)
    if path == ("event", "output") and not site.atom and all(form.is_wrapper for form in shape):
        fault = f"{reads}, which holds a request's `result` and its `messages`"
        fix = "write `event.output.result` for the answer, or pass `--dialect july`"
        return finding("unknown-path", site.path, fault, fix, "warning")
    return None


def _has_operator(written: str, shape: Shape) -> bool:
    return shape is ANY and _OPERATOR.search(written) is not None


def _guard_fix(written: str) -> str:
    if "[" in written:
        return _value_fix(written)
    if re.search(r"&&|\|\||\s(and|or)\s|}}", written):
        return 'join guards with `{"all": [...]}` or `{"any": [...]}`'
    if written.startswith(("!", "not ")):
        return 'write `{"not": "{{ PATH }}"}`'
    if _LITERAL.fullmatch(written):
        return "remove the guard"
    return 'compare with `{"path": "context.amount", "op": ">", "value": 100}`, or name a guard'


def _value_fix(written: str) -> str:
    dotted = re.sub(r"""\[['"]?([\w$-]+)['"]?\]""", r".\1", written)
    if dotted != written and _PLAIN.fullmatch(dotted):
        return f"write {quoted(dotted)}"
    if re.search(r"\+\s*1$", written):
        return 'count with the action `{"increment": "KEY"}`'
    return "write a constant without braces, and leave any computing to an actor"


def _scope_fix(site: Site, lookup: Lookup, advisor: Advisor) -> str:
    root, rest = lookup.path[0], ".".join(lookup.path[1:]) or "KEY"
    if root not in _ROOTS:
        best = advisor.meant(root, site.scope)
        meant = f"{best}.{rest}" if best else f"{next(iter(site.scope))}.{lookup.written}"
        return f"start with one of those, as in {quoted(meant)}"
    if site.role == "request":
        return f"pass the value in the invoke's `input`, and read {quoted(f'input.{rest}')}"
    if site.role == "context":
        return "read the workflow's `input`, or assign it in a state"
    return f"copy it in the root's `context`, and read {quoted(f'context.{rest}')}"


def _last_step(site: Site, lookup: Lookup, advisor: Advisor) -> tuple[str, str]:
    """Where the path ends, and the fix."""
    path, depth = lookup.path, 1
    shape = site.scope[path[0]]
    while depth < len(path) - 1 and present(further := inside(shape, path[depth])):
        shape, depth = further, depth + 1
    shape, key, owner = present(shape), path[depth], quoted(".".join(path[:depth]))

    def spelt(*middle: str) -> str:
        return quoted(".".join((*path[:depth], *middle, *path[depth + 1 :])))

    if any(form.is_wrapper for form in shape):
        fix = f"write {spelt('result', key)}"
        fix += ", or pass `--dialect july` if the workflow is in that dialect"
        return "a request's answer is in `event.output.result`", fix
    if not any(form.type == "object" for form in shape):
        is_list = any(form.type == "array" for form in shape)
        fix = f"name an item, as in {spelt('0', key)}" if is_list else f"read {owner} itself"
        return f"{owner} is {described(shape)}, which has no {quoted(key)}", fix
    keys = shape[0].keys if len(shape) == 1 else {k: None for form in shape for k in form.keys}
    best = advisor.meant(key, keys)
    if path[:depth] == ("context",):
        fix = "set it in `context` or in an `assign`"
        return f"nothing sets {quoted(key)}", f"write {spelt(best)}, or {fix}" if best else fix
    others = f"read one of {names(islice(keys, 8))}" if keys else "remove the template"
    fix = f"write {spelt(best)}" if best else others
    if is_firm(inside(shape, key)):
        return f"{owner} never has {quoted(key)}", fix
    return f"the schema of {owner} lists no {quoted(key)}", f"{fix}, or add it to that schema"
