import random

import pytest

from seatrial.builder import sentence as read


@pytest.mark.parametrize(
    ("sentence", "options", "right"),
    [
        ("Tag a call as sales, tech help or other, and get its id", "sales|tech help|other", True),
        ("Give the size (small, medium, large) of a parcel", "small|medium|large", True),
        ("Is a note a question or an order?", "question|order", True),
        ("Mark it hot (this week) or cold (later)", "hot|cold", True),
        ("Sort posts into news, ads and jokes", "news|ads|jokes", True),
        ("Say if a post is spam or not spam", "spam|not spam", True),
        ("Answer pass/fail for an essay", "pass|fail", True),
        ("Tag a call as sales, help or other", "sales|help", False),
        ("Tag a call as sales, help or other", "help|other", False),
        ("Tag a call as sales or help", "sales|sales", False),
        ("Tag a call as sales or help", "call|sales|help", False),
        ("Extract the shop, the date and the total", "shop|date|total", False),
    ],
)
def test_only_the_sentences_own_list_is_a_list_of_options(sentence, options, right):
    assert set(options.split("|")) <= set(read.phrases(sentence))
    assert (read.list_fault(options.split("|"), sentence) is None) is right


@pytest.mark.parametrize("seed", range(50))
def test_a_list_is_accepted_whole_and_never_in_part(seed):
    rng = random.Random(seed)
    options = rng.sample(["red", "dark blue", "c++", "co-op", "émigré", "v2"], rng.randint(3, 5))
    last = rng.choice([" or ", ", or "])
    sentence = f"Label a note as {', '.join(options[:-1])}{last}{options[-1]}, and get its date"
    assert set(options) <= set(read.phrases(sentence))
    assert read.list_fault(rng.sample(options, len(options)), sentence) is None
    assert read.list_fault(rng.sample(options, len(options) - 1), sentence)


def test_a_part_that_no_field_answers_is_found():
    sentence = "From a bill, get the payee, the due date and how urgent it is"
    assert read.uncovered(sentence, "bill payee urgency") == ["the due date"]


def test_only_what_is_to_be_extracted_must_be_a_quote():
    sentence = "Extract the title and the author from a blurb, and explain the plot"
    names = ["title", "author_name", "plot"]
    assert [read.asks_to_extract(name, sentence) for name in names] == [True, True, False]


@pytest.mark.parametrize(
    ("sentence", "listed"),
    [
        ("Route a call to sales, help or billing", True),
        ("Is a note a fix or a feature?", True),
        ("Flag a post as rude or not", False),
        ("Get the email or phone number", False),
    ],
)
def test_alternatives(sentence, listed):
    assert read.lists_alternatives(sentence) is listed
