"""The libraries that are compared, each in a virtual environment of its own."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

KIT = Path(__file__).resolve().parent
OURS, FLOOR = "seatrial", "floor"
SYNCHRONOUS = ("smolagents",)

# A library's name is also that of its environment, and of its driver in `drivers/use_NAME.py`.
REQUIREMENTS = {
    FLOOR: (),
    OURS: (str(KIT.parents[1]),),
    "agno": ("agno[openai]",),
    "openai_agents": ("openai-agents",),
    "smolagents": ("smolagents[openai]",),
    "langchain": ("langchain", "langchain-openai"),
    "deepagents": ("deepagents", "langchain-openai"),
    "strands": ("strands-agents[openai]",),
    "pydantic_ai": ("pydantic-ai-slim[openai]",),
    "pydantic_harness": ("pydantic-ai-slim[openai]", "pydantic-ai-harness>=0.81"),
}


class Library(NamedTuple):
    name: str
    venv: Path

    @property
    def python(self) -> Path:
        return self.venv / "bin" / "python"

    @property
    def site(self) -> Path:
        return next(self.venv.glob("lib/python*/site-packages"))

    @property
    def megabytes(self) -> float:
        """Of the files in site-packages, bytecode included."""
        return sum(path.stat().st_size for path in self.site.rglob("*") if path.is_file()) / 2**20

    @property
    def packages(self) -> list[str]:
        """Each with its version."""
        return sorted(path.stem for path in self.site.glob("*.dist-info"))


def add_arguments(parser: argparse.ArgumentParser, default: Sequence[str]) -> None:
    def known(name: str) -> str:
        if name not in REQUIREMENTS:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(REQUIREMENTS)}")
        return name

    parser.add_argument("libraries", nargs="*", type=known, default=default, metavar="LIBRARY")
    parser.add_argument(
        "--venvs",
        type=Path,
        default=KIT / ".venvs",
        help="where the peers are installed and kept; delete it to get their newest releases",
    )
    parser.add_argument("--out", type=Path, help="append each sample to this file, as JSON")


@contextmanager
def installed(names: Sequence[str], venvs: Path) -> Iterator[list[Library]]:
    """A peer is installed once. Seatrial is built from the checkout every time."""
    with tempfile.TemporaryDirectory() as scratch:
        libraries = [
            Library(name, Path(scratch if name == OURS else venvs, name).absolute())
            for name in dict.fromkeys(names)
        ]
        for library in libraries:
            if not library.venv.exists():
                _install(library)
        yield libraries


def _install(library: Library) -> None:
    """With uv if it is on the PATH, and otherwise with pip. Neither ends up in the environment."""
    print(f"Installing {library.name}", file=sys.stderr)
    if shutil.which("uv"):
        command = ["uv", "pip", "install", "--python", library.python, "--compile-bytecode"]
        command += ["--reinstall-package", OURS]  # uv's cache does not notice an edited source
    else:
        command = [sys.executable, "-m", "pip", "--python", library.python, "install"]
    try:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", library.venv], check=True)
        if requirements := REQUIREMENTS[library.name]:
            subprocess.run([*command, "--quiet", *requirements], check=True)
    except BaseException:
        shutil.rmtree(library.venv, ignore_errors=True)  # or it would pass for a whole one
        raise
