import random
import re
import runpy
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import genai_prices
import msgspec
import pytest
from genai_prices.data import providers

from seatrial import Model
from seatrial.core.budget import Cost, Price, Usage
from seatrial.models import listed
from seatrial.models.listed import table
from seatrial.models.listed.package import derive
from seatrial.models.listed.rows import UNLISTED, Row
from seatrial.models.prices import FALLBACK, Tariff, listed_bill
from seatrial.models.providers import PROVIDERS

NOW = datetime(2026, 12, 1, 12, tzinfo=UTC)
USAGE = Usage(1000, 0, 100)
SHIPPED = table.shipped_table()

of_the_same_release = pytest.mark.skipif(
    genai_prices.__version__ != SHIPPED.version, reason="constraints.txt pins the table's release"
)


def bill(name, usage=USAGE, url="", **options):
    return Tariff(Model(name, base_url=url or None, **options), url).bill(usage, NOW)


def random_usage(rng, prompt):
    read, output = rng.randint(0, prompt), rng.randint(0, 9000)
    return Usage(prompt, read, output, rng.randint(0, prompt - read), rng.randint(0, output))


def their_price(usage, name, seller, now):
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
        output_reasoning_tokens=usage.reasoning_tokens,
    )
    return genai_prices.calc_price(counts, name, provider_id=seller, genai_request_timestamp=now)


@pytest.mark.parametrize("provider", providers, ids=lambda provider: provider.id)
def test_a_bill_agrees_with_the_package_on_every_model(provider):
    rng = random.Random(provider.id)
    for model in provider.models:
        stored = msgspec.json.encode(derive(provider.id, "", model.id))
        row = msgspec.json.decode(stored, type=Row)
        if not row.periods:  # an id need not be a name that the model goes by
            with pytest.raises(LookupError):
                their_price(USAGE, model.id, provider.id, NOW)
            continue
        rates = [rate for period in row.periods for rate in period.rates.values()]
        edges = {start + step for rate in rates for start, _ in rate.tiers for step in (-1, 0, 1)}
        moments = [NOW + timedelta(days=rng.uniform(-900, 400))]
        for period in row.periods:
            starts = [datetime.combine(NOW, hour, UTC) for hour in period.hours or ()]
            starts += [datetime(*period.since.timetuple()[:3], tzinfo=UTC)] if period.since else []
            moments += [start - timedelta(seconds=s) for start in starts for s in (0, 1)]
        for prompt in (rng.randint(1, 50_000), *sorted(edges)):
            for now in moments:
                usage = random_usage(rng, prompt)
                ours = listed_bill(row, usage, now)
                theirs = their_price(usage, model.id, provider.id, now)
                expected = pytest.approx(float(theirs.total_price), rel=1e-9, abs=1e-15)
                assert (ours.cost.usd if ours else 0) == expected, (model.id, usage, now)
                assert row.window == theirs.model.context_window


def test_cache_reads_and_writes_are_charged_once_each_at_their_own_price():
    stated = Price(1e6, 0, cache_read=1e5, cache_write=2e6)
    assert bill("openai/gpt-4.1", Usage(1000, 900), price=stated).cost == Cost(190)
    assert bill("openai/gpt-4.1", Usage(1000, 900, 0, 50), price=stated).cost == Cost(240)
    assert bill("anthropic/claude-haiku-4-5").price == Price(1, 5, 0.1, 1.25)


@pytest.mark.parametrize(
    ("prompt", "rates"), [(199_999, (3, 15)), (200_000, (3, 15)), (200_001, (6, 22.5))]
)
def test_a_long_prompt_reprices_the_whole_request(prompt, rates):
    cost = bill("anthropic/claude-sonnet-4-5", Usage(prompt, 0, 1000)).cost
    assert cost.usd == pytest.approx((prompt * rates[0] + 1000 * rates[1]) / 1e6)


@pytest.mark.parametrize(
    ("name", "url", "source"),
    [
        ("local", "", "local"),
        ("ollama/gpt-oss:20b", "http://127.0.0.1:11434/v1", "local"),
        ("ollama/gpt-oss:20b", "http://192.168.1.5:11434/v1", "local"),
        ("ollama/gpt-oss:120b-cloud", "http://127.0.0.1:11434/v1", "estimated"),
        ("ollama/gpt-oss:20b", "https://ollama.com/v1", "estimated"),
        ("openai/never-heard-of", "", "estimated"),
        ("openai/whisper-1", "", "estimated"),
        ("openrouter/openrouter/auto", "", "estimated"),
        ("never-heard-of", "http://127.0.0.1:1/v1", "estimated"),
        ("gpt-4.1", "http://127.0.0.1:1/v1", "listed"),
        ("llama-3.1-8b-instant", "https://api.groq.com/openai/v1", "listed"),
        ("gemini/models/gemini-2.5-pro", "", "listed"),
        ("pydantic-ai/azure-responses:gpt-4.1", "", "listed"),
        ("pydantic-ai/google-cloud:gemini-2.5-pro", "", "listed"),
        ("pydantic-ai/bedrock:us.amazon.nova-pro-v1:0", "", "listed"),
    ],
)
def test_where_a_price_comes_from(name, url, source):
    found = bill(name, url=url)
    assert (found.source, found.cost.estimated) == (source, source == "estimated")
    assert (found.cost.usd == 0) == (source == "local")
    assert (found.price == FALLBACK) == (source == "estimated")


def test_a_free_model_is_free_only_where_it_is_listed():
    assert bill("gemini/gemma-3").cost == Cost()
    row = msgspec.structs.replace(derive("google", "", "gemma-3"), guessed=True)
    assert listed_bill(row, USAGE, NOW) is None


def test_a_stated_price_wins_even_over_free():
    assert bill("local", price=Price(1e6, 0)).cost == Cost(1000)
    assert bill("openai/never-heard-of", price=Price(0, 0)).cost == Cost()


def test_every_default_model_has_a_price():
    names = [f"{p.name}/{p.default_model}" for p in PROVIDERS.values() if p.default_model]
    assert {bill(name).source for name in names} == {"listed"}


def test_the_table_is_of_the_pinned_release():
    pins = (Path(__file__).parents[2] / "constraints.txt").read_text().split()
    assert f"genai-prices=={SHIPPED.version}" in pins, "run scripts/price-table"


@of_the_same_release
def test_the_table_is_what_its_script_writes():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "price-table"))
    assert script["table"]() == table.FILE.read_bytes()


def spellings(provider):
    """Of each model: what its clauses hold, and variations that may or may not still name it."""
    for model in provider.models:
        for name in (model.id, *re.findall(r"='([^']*)'", repr(model.match))):
            compact = re.sub(r"(20\d\d)-(\d\d)-(\d\d)", r"\1\2\3", name)
            yield from (name, name.upper(), compact, name[:-1], f"{provider.id}/{name}")
            yield from (f"{name}-20251211", f"{name}-20250231", f"{name}:free")


URLS = ["", "https://example.test/v1", *(each.base_url for each in PROVIDERS.values())]
SELLERS = [None, "litellm", "unheard-of", " OpenAI", "google-cloud", "bedrock", *PROVIDERS]


@of_the_same_release
@pytest.mark.parametrize("most", [5, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize("provider", providers, ids=lambda provider: provider.id)
def test_the_table_finds_what_the_package_finds(provider, most):
    rng, names = random.Random(provider.id), sorted(set(spellings(provider)))
    for name in rng.sample(names, min(most, len(names))):
        for place in ((provider.id, ""), (None, ""), (rng.choice(SELLERS), rng.choice(URLS))):
            assert SHIPPED.find(*place, name) == derive(*place, name), (place, name)


def imports_the_package(prelude, url="http://127.0.0.1:1/v1"):
    program = f"""
import sys
from seatrial.models import listed
{prelude}
assert listed.look_up("openai", "", "gpt-4.1").window == 1_000_000
assert not listed.look_up(None, {url!r}, "never-heard-of").periods
print(bool(sys.modules.get("genai_prices")))
"""
    return subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


def shipping(version):
    """The lines that make the table pass for one of another release."""
    return f"""from msgspec.structs import replace
other = replace(listed.shipped_table(), version={version!r})
listed.shipped_table = lambda: other"""


def test_the_table_answers_unless_the_package_is_newer():
    assert not imports_the_package("sys.modules['genai_prices'] = None")
    assert not imports_the_package(shipping(genai_prices.__version__))
    assert not imports_the_package(shipping("100.0"))


@pytest.mark.slow
def test_a_newer_package_is_imported_once_for_a_name():
    assert imports_the_package(shipping("0.0.99"))
    assert not imports_the_package(shipping("0.0.99"), "http://127.0.0.1:2/v1")


@pytest.fixture
def newer(monkeypatch):
    monkeypatch.setattr(listed, "_newer_installation", lambda: ("a newer one",))


def test_a_row_of_another_version_is_not_read(newer, isolated, monkeypatch):
    known = bill("openai/gpt-4.1")
    next(isolated.glob("cache/prices/*")).write_bytes(msgspec.json.encode(UNLISTED))
    assert bill("openai/gpt-4.1").source == "estimated"
    monkeypatch.setattr(listed, "_newer_installation", lambda: ("the next version",))
    assert bill("openai/gpt-4.1") == known


def test_a_damaged_or_unwritable_cache_changes_no_price(newer, isolated, monkeypatch):
    known = bill("openai/gpt-4.1")
    (file,) = isolated.glob("cache/prices/*")
    file.write_text("{}")
    assert bill("openai/gpt-4.1") == known
    monkeypatch.setenv("SEATRIAL_CACHE", str(file))
    assert bill("openai/gpt-4.1") == known
