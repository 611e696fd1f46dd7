"""The gate: the answer must do what the examples in the task's docstring show."""

import ast
import doctest
import json
import re
import sys

ADVICE = (
    "This time, begin with one sentence on what is wrong. Then give the new function, and stop."
)


def program(task, answer):
    """The task, for its imports and other functions, then the answer's last block of code."""
    blocks = re.findall(r"^```\w*\n(.*?)(?:^```|\Z)", answer, re.MULTILINE | re.DOTALL)
    code = next((block for block in reversed(blocks) if "def " in block), answer)
    return f"{task}\n{code}\n"


def examples(task):
    """Those of the last function, which is the one to complete."""
    function = [node for node in ast.parse(task).body if isinstance(node, ast.FunctionDef)][-1]
    return doctest.DocTestParser().get_examples(ast.get_docstring(function) or "")


def faults(task, code):
    names = {"__name__": "answer"}
    try:
        exec(code, names)
    except BaseException as error:
        yield f"The code does not load: {error!r}"
        return
    for example in examples(task):
        call, wanted = example.source.strip(), example.want.strip()
        try:
            value = eval(call, names)
        except BaseException as error:
            yield f"{call} must give {wanted or None}, but raises {error!r}"
            continue
        if ("" if value is None else repr(value)) != wanted:
            yield f"{call} must give {wanted or None}, but gives {value!r}"


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        given = json.load(file)
    found = list(faults(given["input"], program(given["input"], given["output"])))
    sys.exit("\n".join([*found, ADVICE]) if found else None)
