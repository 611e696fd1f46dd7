"""The user's examples become a contract and cases, with no model."""

import json
from pathlib import Path

import pytest
from support.files import plant

from seatrial.builder.examples.columns import Choices
from seatrial.builder.examples.example import MAX_EXAMPLES, Refused
from seatrial.builder.examples.reading import read_examples
from seatrial.builder.sentence import listed_with
from seatrial.folder import format as fmt

SORT = "Sort a support email into billing, bug or other, and pull out its order number"
GET = "Get the value from a note"
CLEAN = """email,category,order_number
"Charged twice, order 0042",billing,0042
The app crashes,bug,
"""
CASES = [
    ("Charged twice, order 0042", {"category": "billing", "order_number": "0042"}),
    ("The app crashes", {"category": "bug", "order_number": None}),
]


def read(content, sentence=SORT, name="rows.csv", **choices):
    if isinstance(content, dict):
        plant(Path(name := "folder"), content)
    else:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_examples(Path(name), sentence, Choices(**choices))


def pairs(examples):
    return [(case.input, case.reference.output) for case in examples.cases]


def refusal(*arguments, **choices):
    with pytest.raises(Refused) as raised:
        read(*arguments, **choices)
    return raised.value


def column(rows, name="value"):
    return f"text\t{name}\n" + "".join(f"{text}\t{cell}\n" for text, cell in rows)


def jsonl(shape):
    return "\n".join(json.dumps(shape(text, answer)) for text, answer in CASES)


def chat(text, answer):
    turns = zip(("system", "user", "assistant"), ("Sort", text, json.dumps(answer)), strict=True)
    return {"messages": [{"role": role, "content": content} for role, content in turns]}


def named(pattern, answer_pattern):
    inputs = {pattern.format(n): text + "\n" for n, (text, _) in zip((2, 10), CASES, strict=True)}
    answers = zip((2, 10), CASES, strict=True)
    return inputs | {answer_pattern.format(n): json.dumps(each) for n, (_, each) in answers}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffMy examples;;;\r\n;;;\r\nID;Email;CATEGORY;Order Number\r\n"
        '1;Charged twice, order 0042; Billing ;="0042"\r\n;;;\r\n2;The app crashes;BUG;N/A\r\n',
        CLEAN.encode("utf-16"),
        CLEAN.replace("billing", "Billing.").replace("bug", "\uff42\uff55\uff47"),
        CLEAN + "The  app crashes,Bug,\n",
        jsonl(lambda text, answer: {"Text": text, **answer}),
        jsonl(lambda text, answer: {"input": text, "expected": answer}),
        jsonl(lambda text, answer: {"input": text, "reference": {"output": answer}}),
        jsonl(chat),
        named("{}.txt", "{}.json"),
        named("{}.in", "{}.out"),
        named("case{}.input.txt", "case{}.expected.json"),
        named("input_{}.txt", "expected_{}.json"),
        named("{}.eml", "{}.expected.json") | {"README.md": "x", ".DS_Store": "x"},
        named("inputs/{}.txt", "expected/{}.json"),
        named("{}/input.txt", "{}/expected.json"),
        {
            f"{n}.json": json.dumps({"input": t, "reference": {"output": a}})
            for n, (t, a) in enumerate(CASES)
        },
    ],
    ids=lambda _: "",
)
def test_every_form_gives_the_same_cases(content):
    examples = read(content)
    assert pairs(examples) == CASES
    assert {case.author for case in examples.cases} == {"user"}
    assert [(f.name, f.kind, f.options) for f in examples.contract.fields] == [
        ("category", "choice", ("billing", "bug", "other")),
        ("order_number", "quote", ()),
    ]


@pytest.mark.parametrize(
    ("sentence", "rows", "kind", "values"),
    [
        (GET, [("a", "Yes"), ("b", "FALSE"), ("c", "0")], "yes_no", [True, False, False]),
        ("Say whether a note is rude", [("a", "1"), ("b", "0")], "yes_no", [True, False]),
        ("Rate a note from 1 to 5", [("a", "2"), ("b", "4.0")], "scale", [2, 4]),
        (GET, [("12,50", "12,50 \u20ac"), ("1.234", "1.234")], "number", [12.5, 1234]),
        (GET, [("9.99", "$9.99"), ("1,234", "1,234")], "number", [9.99, 1234]),
        (GET, [("I paid 1234", "1.234")], "number", [1234]),
        ("Count the words of a note", [("a b", "2"), ("a", "1")], "computed", [2, 1]),
        (GET, [("1 Feb 2024", "01/02/2024")], "date", ["2024-02-01"]),
        (GET, [("1/2/24", "1/2/24"), ("1/13/24", "1/13/24")], "date", ["2024-01-02", "2024-01-13"]),
        (GET, [("3 May 2024", "2024-05-03 00:00:00")], "date", ["2024-05-03"]),
        (GET, [("agent 007", "007"), ("agent 12", "12")], "quote", ["007", "12"]),
        (GET, [("in Rome, Italy", "Rome, Italy")], "quote", ["Rome, Italy"]),
        (GET, [("Al met Bo", "Al; Bo"), ("Cy", "Cy")], "list", [["Al", "Bo"], ["Cy"]]),
        (GET, [("Al met Bo", "['Al', 'Bo']")], "list", [["Al", "Bo"]]),
        (GET, [("a", "Hot"), ("b", "hot"), ("c", "none")], "choice", ["hot", "hot", "none"]),
        (
            GET,
            [("a", "It is short."), ("b", "So is this.")],
            "text",
            ["It is short.", "So is this."],
        ),
    ],
)
def test_cells_are_typed_by_their_field(sentence, rows, kind, values):
    examples = read(column(rows), sentence)
    assert examples.contract.fields[0].kind == kind
    assert json.dumps([output["value"] for _, output in pairs(examples)]) == json.dumps(values)


@pytest.mark.parametrize(
    ("content", "sentence", "said"),
    [
        (
            column([("on 01/02/2024", "01/02/2024")]),
            GET,
            'line 2: `value` is "01/02/2024", which has two',
        ),
        (column([("1.234 kg", "1.234")]), GET, "write one of `1.2340`, `1234`"),
        (column([("5", "5"), ("6", "6"), ("7", "lots")]), GET, 'line 4: `value` is "lots"'),
        (column([("a", "yes"), ("b", "no"), ("c", "")]), GET, "line 4: `value` is empty"),
        (column([("a", "2"), ("b", "3"), ("c", "9")]), "Rate a note 1-5", "line 4: the checks"),
        (CLEAN.replace(",0042", ",42"), SORT, "the input writes as `0042`"),
        (
            CLEAN + "Order B-1,other,B-1\nOrder B-2,other,B-3\n",
            SORT,
            "line 5: the checks would reject",
        ),
        (CLEAN + "Refund me,biling,\n", SORT, 'line 4: `category` is "biling", which looks like'),
        (CLEAN + "The app crashes,other,\n", SORT, "line 3 has the same input"),
        (CLEAN + ",bug,\n", SORT, "line 4: its input, `email`, is empty"),
        (CLEAN + "Hi, you,bug,A,B\n", SORT, "line 4: it has 5 cells"),
        (CLEAN.partition("\n")[2].replace("twice", "twice for my"), SORT, "is no header"),
        (column([("5", "5"), ("6", "#DIV/0!")]), GET, "which is not a number"),
        ("email,category\n,bug\n", SORT, "the column `email` is empty"),
        ("It crashes,bug\nCharged twice,billing\n", SORT, "is no header"),
        ("Paid 3;billing;3\nIt broke, sadly;bug;\nPaid 2;billing;2\n", SORT, "no header"),
        ("text,label\nIt crashes,0\nCharged,1\n", SORT, "the sentence lists labels"),
        ("text,category,likes\nIt crashes,bug,3\n", SORT, "not ask for the column `likes`"),
        ("email,category\n", SORT, "holds no examples"),
        ("email\nHello\n", SORT, "no column holds answers"),
        ('{"text": "a", "who": {"name": "a"}}', GET, "is nested"),
        ({"1.txt": "a", "1.json": "{}", "2.txt": "b"}, SORT, "2.txt`: it has no partner"),
        ({"1.txt": "a", "1.md": "b"}, SORT, "could be the input or the answer"),
        ({"a/before/x": "1", "a/after/x": "1"}, SORT, "the same before and after"),
        ({"bug/1.txt": "\0\0", "other/1.txt": "a"}, SORT, "1.txt`: it"),
        (column((n, n) for n in range(MAX_EXAMPLES + 1)), GET, "more than 1,000 examples"),
    ],
    ids=lambda each: each[-20:] if isinstance(each, str) else "",
)
def test_what_is_wrong_or_ambiguous_is_named(content, sentence, said):
    assert said in str(refusal(content, sentence))


def test_an_input_that_could_be_either_column_must_be_named():
    content = "first,second,category\nHello there,Goodbye now,bug\n"
    assert refusal(content).options == ("--input-column", "first")
    examples = read(content, inputs=("First", "second"))
    assert pairs(examples) == [("First: Hello there\nSecond: Goodbye now", {"category": "bug"})]


def test_the_user_names_the_answers_and_their_kinds():
    examples = read(CLEAN, answers=("Category",), kinds=("category=text",))
    assert [(f.name, f.kind) for f in examples.contract.fields] == [("category", "text")]
    assert "`order_number`: neither input nor answer" in examples.contract.assumptions[1]
    assert [f.kind for f in read(CLEAN, kinds=("category=text",)).contract.fields] == [
        "text",
        "quote",
    ]
    assert "nearest of" in str(refusal(CLEAN, answers=("kategory",)))


def test_an_example_with_no_value_at_all_is_left_out_and_named():
    examples = read(column([("I paid 5", "5"), ("Hello", "-")]), GET)
    assert pairs(examples) == [("I paid 5", {"value": 5})]
    assert "line 3 is left out" in examples.contract.assumptions[-1]


@pytest.mark.parametrize(
    ("name", "first", "match"),
    [
        ("room_number", "12", "identifier"),
        ("room_number", "Room 12", "quote"),
        ("room_code", "12", "quote"),
    ],
)
def test_an_identifier_must_come_alone_unless_the_examples_say_otherwise(name, first, match):
    examples = read(column([("Room 12 is cold", first), ("4b is dark", "4b")], name))
    assert examples.contract.checks()[0] == fmt.Grounded(name, match)


def test_a_spreadsheets_count_of_days_is_a_date():
    examples = read(column([("Due 14 March 2024", "45365")], "due_date"), GET)
    assert examples.cases[0].reference.output == {"due_date": "2024-03-14"}


def test_columns_about_the_example_are_no_answers():
    content = "id,ticket_id,text,order_id,notes\n1,T1,Where is A-1?,A-1,easy\n"
    examples = read(content, "Extract the order id from a ticket")
    assert examples.cases[0].reference.output == {"order_id": "A-1"}


def test_a_label_that_the_sentence_lacks_is_added_and_declared():
    contract = read(CLEAN + "Where is it?,shipping,\n").contract
    assert contract.fields[0].options == ("billing", "bug", "other", "shipping")
    assert "`category` may be `shipping`, as in the examples" in contract.assumptions


@pytest.mark.parametrize(
    ("sentence", "label", "options"),
    [
        (SORT, "bug", "billing|bug|other"),
        ("Tag a note as lost or late, and get its number", "late", "lost|late"),
        ("Label it a bug, a feature request, or a question", "bug", "bug|feature request|question"),
        ("Give the priority (low/medium/high) of a ticket", "low", "low|medium|high"),
        ("Sort mail into work, family and spam", "spam", "work|family|spam"),
        ("Say if it is red or blue, and big or small", "big", "big|small"),
        ("Route a ticket to sales or support based on its text", "sales", "sales|support"),
        ("Get the shop, the date and the total", "shop", ""),
    ],
)
def test_the_list_that_a_label_belongs_to(sentence, label, options):
    assert "|".join(listed_with([label], sentence)) == options


def test_a_subfolder_for_each_label():
    examples = read({"Billing/1.txt": "Charged twice\n", "bug/1.txt": "It crashes"})
    assert pairs(examples) == [
        ("Charged twice", {"label": "billing"}),
        ("It crashes", {"label": "bug"}),
    ]


def test_a_case_file_keeps_its_author_and_wrong_answers():
    case = {
        "input": "It crashes",
        "reference": {"output": {"category": "bug"}},
        "author": "a-model",
    }
    (found,) = read({"1.json": json.dumps(case | {"wrong": [{"output": {}}]})}).cases
    assert (found.author, found.wrong) == ("a-model", (fmt.Work(output={}),))


@pytest.mark.parametrize(
    ("files", "changes"),
    [
        ({"a/before/in.csv": "x", "a/after/out.json": "y"}, {}),
        ({"a/before/in.csv": "x", "a/after/in.csv": "x", "a/after/out.json": "y"}, {}),
        ({"before/in.csv": "x", "after/out.json": "y"}, {}),
        ({"a/in.csv": "x", "a/out.json": "y"}, {}),
        ({"one.csv": "x", "one.json": "y"}, {}),
        ({"inputs/one.csv": "x", "expected/one.json": "y"}, {}),
        (
            {
                "a/before/in.csv": "x",
                "a/before/old": "z",
                "a/after/in.csv": "x",
                "a/after/out.json": "y",
            },
            {"old": None},
        ),
    ],
)
def test_examples_of_a_job_on_files(files, changes):
    examples = read(files, sentence := "Turn in.csv into out.json")
    (case,) = examples.cases
    assert (examples.contract, case.input, case.files["in.csv"]) == (None, sentence, "x")
    assert case.reference.files == {"out.json": "y"} | changes


def test_a_label_may_be_called_license():
    files = {"bug/1.txt": "It crashes", "license/1.txt": "My key expired", "LICENSE": "MIT"}
    assert [answer["label"] for _, answer in pairs(read(files))] == ["bug", "license"]
