"""The tool under audit: what it declares, and which of its commands work in the sandbox."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seatrial.audit.cli import declared
from seatrial.audit.cli.bench import Bench
from seatrial.audit.cli.declared import Entry
from seatrial.audit.cli.observation import Call, Observation, Words

Kind = Literal["data", "write", "destructive"]
Variables = dict[str, str]

# Not `1` or `true`: real agents put their name here, and a tool must go by presence alone.
DESCRIPTIVE = "cli-audit_1-0_agent"
# They only name the caller. Nothing else of the host's environment reaches the tool.
HOST_VARIABLES = ("AI_AGENT", "AGENT", "CLAUDECODE", "CURSOR_AGENT", "GEMINI_CLI")
AGENT = {"AI_AGENT": DESCRIPTIVE}
PERSON: Variables = {}

JSON = ("--json",)
UNKNOWN_OPTION, UNKNOWN_COMMAND = "--no-such-option", "no-such-command"
READING_VERBS = ("list", "ls", "get", "show", "status", "info")

_OTHER_JSON_FLAGS = (("--format", "json"), ("--output-format", "json"), ("--output", "json"))
_SELF_DESCRIBING = (("describe",), ("schema",))
_MAX_EXAMPLES = 3  # of one command
_MAX_FURNISHING = 4  # writing commands, whose files the other commands then find


class Named(Struct, frozen=True, kw_only=True):
    """The sample commands that the user gave, each without the tool's name."""

    data: tuple[Words, ...] = ()
    write: tuple[Words, ...] = ()
    destructive: tuple[Words, ...] = ()
    path: tuple[Words, ...] = ()


class Sample(Struct, frozen=True):
    """A command that was tried under an agent. `words` have no flag for format or consent.

    `flag` is what made it print JSON. A destructive one was given `--yes`, if it takes that.
    """

    kind: Kind
    words: Words
    entry: Entry | None
    flag: Words
    seen: Observation
    named: bool

    @property
    def verb(self) -> str:
        return self.entry.name[-1] if self.entry else self.words[0] if self.words else ""

    @property
    def argument(self) -> int | None:
        """The place of a value. An option's may be refused for not being one of its choices."""
        words, start = self.words, len(self.entry.name) if self.entry else 1
        end = words.index("--") if "--" in words else len(words)
        values = [n for n in range(start, end) if not words[n].startswith("-")]
        if not self.entry:  # where a noun may be followed by a verb
            return values[-1] if values else None
        return next((n for n in values if not words[n - 1].startswith("-")), None)


class Unfinished(Exception):
    """A call that a check needs had to be stopped."""

    def __init__(self, seen: Observation) -> None:
        self.seen = seen


class Subject:
    """Each method may be called again at no cost, since the bench remembers its calls."""

    def __init__(self, bench: Bench, named: Named, repository: Path | None) -> None:
        self.bench, self.named, self.repository = bench, named, repository
        self._entries: list[Entry] | None = None

    async def observe(
        self,
        words: Sequence[str],
        env: Variables = AGENT,
        *,
        terminal: bool = False,
        after: tuple[Call, ...] = (),
        typed: str = "",
    ) -> Observation:
        return await self.bench.run(Call(tuple(words), tuple(env.items()), terminal, after, typed))

    async def run(
        self, words: Sequence[str], env: Variables = AGENT, *, terminal: bool = False
    ) -> Observation:
        return finished(await self.observe(words, env, terminal=terminal))

    async def vary(
        self, sample: Sample, *flags: str, env: Variables = AGENT, terminal: bool = False
    ) -> Observation:
        """The sample with other flags or surroundings, on the same files."""
        words, after = with_flags(sample.words, *flags), sample.seen.call.after
        return finished(await self.observe(words, env, terminal=terminal, after=after))

    async def with_suffix(self, sample: Sample, suffix: str) -> Observation:
        """The sample with a longer argument."""
        call = sample.seen.call
        words = [word + suffix * (n == sample.argument) for n, word in enumerate(call.words)]
        return finished(await self.observe(words, after=call.after))

    async def names(self) -> set[str]:
        """What the tool may call itself."""
        described = (await self.observe(["describe"])).data
        own = described.get("tool") if isinstance(described, dict) else None
        typed = (self.bench.program.typed[0], self.bench.program.typed[-1])
        found = {name for word in typed for name in (Path(word).name, Path(word).stem)}
        return found | {own} if isinstance(own, str) else found

    async def entries(self) -> list[Entry]:
        if self._entries is None:
            describe, schema = [await self.observe(words) for words in _SELF_DESCRIBING]
            documents = (seen.data if seen.ok else None for seen in (describe, schema))
            self._entries = declared.entries(next(documents), next(documents), await self.names())
        return self._entries

    async def commands(self) -> list[str]:
        if entries := await self.entries():
            return [" ".join(entry.name) for entry in entries]
        seen = await self.observe(["--help"])
        return declared.commands_in_help(seen.stdout or seen.stderr)

    async def writers(self) -> list[Sample]:
        return await self._samples("write", self.named.write, ())

    async def readers(self) -> list[Sample]:
        after = await self._furnishing()
        samples = await self._samples("data", self.named.data, after)
        if not samples and not await self.entries():
            guesses = [(name,) for name in await self.commands() if name in READING_VERBS]
            tried = [await self._try("data", words, None, after) for words in guesses]
            samples = [sample for sample in tried if sample.seen.ok]
        return samples

    async def destroyers(self) -> list[Sample]:
        return await self._samples("destructive", self.named.destructive, await self._furnishing())

    async def changers(self) -> list[Sample]:
        return [*await self.writers(), *await self.destroyers()]

    async def samples(self) -> list[Sample]:
        return [*await self.readers(), *await self.changers()]

    async def working_readers(self) -> list[Sample]:
        """The user's come first, then those that list or show something."""
        working = [sample for sample in await self.readers() if sample.seen.ok]
        return sorted(
            working, key=lambda s: (not s.named, s.verb not in READING_VERBS, not s.seen.data)
        )

    async def usage_errors(self) -> list[Observation]:
        words = [UNKNOWN_OPTION, *[UNKNOWN_COMMAND] * bool(await self.commands())]
        return [await self.run([word]) for word in words]

    async def misses(self) -> list[Observation]:
        """A data command that is asked for something which does not exist."""
        samples = [s for s in await self.working_readers() if s.argument is not None][:1]
        return [await self.with_suffix(sample, "-missing") for sample in samples]

    async def verbose_runs(self) -> list[Observation]:
        samples = [sample for sample in await self.working_readers() if sample.flag][:2]
        runs = [await self.vary(sample, *sample.flag, "--verbose") for sample in samples]
        return [seen for seen in runs if seen.ok]

    async def corpus(self) -> list[Observation]:
        """The calls under an agent that the checks on all output read, whichever checks run."""
        found = [*await self.usage_errors(), *(sample.seen for sample in await self.samples())]
        found += [*await self.misses(), *await self.verbose_runs()]
        describe = await self.observe(["describe"])
        return [seen for seen in found if not seen.stopped] + [describe] * describe.ok

    async def errors(self) -> list[Observation]:
        return [seen for seen in await self.corpus() if seen.status]

    async def _furnishing(self) -> tuple[Call, ...]:
        wrote = [s.seen for s in await self.writers() if s.seen.ok and s.seen.changed]
        return tuple(seen.call for seen in wrote[:_MAX_FURNISHING])

    async def _samples(
        self, kind: Kind, named: tuple[Words, ...], after: tuple[Call, ...]
    ) -> list[Sample]:
        """The user's, and for each declared command its examples, up to the first that works."""
        entries, samples = await self.entries(), []
        for words in named:
            matching = [entry for entry in entries if words[: len(entry.name)] == entry.name]
            entry = max(matching, key=lambda each: len(each.name), default=None)
            samples.append(await self._try(kind, bare(words), entry, after, named=True))
        for entry in entries[: declared.MAX_COMMANDS]:
            if _kind(entry) == kind and entry.runnable and entry.name not in _SELF_DESCRIBING:
                candidates = [*map(bare, entry.examples[:_MAX_EXAMPLES])]
                candidates += [entry.name] * (not entry.required)
                for words in dict.fromkeys(candidates):
                    samples.append(await self._try(kind, words, entry, after))
                    if samples[-1].seen.ok or samples[-1].seen.stopped:
                        break
        return samples

    async def _try(
        self,
        kind: Kind,
        words: Words,
        entry: Entry | None,
        after: tuple[Call, ...],
        named: bool = False,
    ) -> Sample:
        """With the first flag that gives JSON, or else as it stands."""
        consent = ("--yes",) * (kind == "destructive")
        for flag in (JSON, *_OTHER_JSON_FLAGS * (kind == "data" and not entry)):
            seen = await self.observe(with_flags(words, *flag, *consent), after=after)
            accepted = bool(entry or seen.error) and seen.status != 2
            if (seen.ok and seen.document is not None) or accepted or seen.stopped:
                return Sample(kind, words, entry, flag, seen, named)
        seen = await self.observe(with_flags(words, *consent), after=after)
        if consent and not seen.ok:
            seen = await self.observe(words, after=after)
        return Sample(kind, words, entry, (), seen, named)


def finished(seen: Observation) -> Observation:
    if seen.stopped:
        raise Unfinished(seen)
    return seen


def last_of_each(samples: list[Sample]) -> list[Sample]:
    """One for each command: the one that worked, if any did."""
    keyed = {(s.entry.name if s.entry and not s.named else s.words): s for s in samples}
    return [sample for sample in keyed.values() if not sample.seen.stopped]


def host_variables() -> Variables:
    return {name: os.environ[name] for name in HOST_VARIABLES if os.environ.get(name)}


def with_flags(words: Words, *flags: str) -> Words:
    end = words.index("--") if "--" in words else len(words)
    return (*words[:end], *flags, *words[end:])


def _kind(entry: Entry) -> Kind:
    return "destructive" if entry.destructive else "write" if entry.writes else "data"


def bare(words: Words) -> Words:
    """Without the flags that the checks add themselves."""
    end = words.index("--") if "--" in words else len(words)
    kept: list[str] = []
    for word in words[:end]:
        formatted = kept[-1:] == ["--format"] and word in ("json", "jsonl", "text")
        if formatted or kept[-1:] == ["--fields"]:
            kept.pop()
        elif word not in ("--json", "--dry-run", "--yes", "--verbose", "--quiet"):
            kept.append(word)
    return (*kept, *words[end:])
