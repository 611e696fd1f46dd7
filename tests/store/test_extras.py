"""`.ci/test_package.py` runs these commands, in environments made by pip, uv and pipx."""

import shlex
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from support.files import plant

from seatrial.store.extras import extra_command

TOP = Path(__file__).parents[2]
DECLARED = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]["optional-dependencies"]
INSTALLED = set(metadata.metadata("seatrial").get_all("Provides-Extra"))  # it may be older


@pytest.mark.parametrize("extra", sorted(INSTALLED & DECLARED.keys() - {"dev", "test"}))
def test_a_command_names_the_extras_packages_and_never_seatrial(extra):
    words = shlex.split(extra_command(extra))
    packages = words[words.index("install") + 1 :]
    packages = [word for word in packages if word not in ("--python", sys.executable)]
    assert sorted(word.partition(">")[0].partition("<")[0] for word in packages) == sorted(
        line.partition(">")[0] for line in DECLARED[extra]
    )


@pytest.mark.parametrize(
    ("programs", "expected"),
    [
        ({"uv": ""}, "uv pip install --python {0} 'a>=1'"),
        ({}, "{0} -m ensurepip && {0} -m pip install 'a>=1'"),
    ],
)
def test_an_environment_without_pip_gets_a_command_that_needs_none(work, programs, expected):
    for program in plant(work, programs).iterdir():
        program.chmod(0o755)
    code = "import sys; sys.modules['pip'] = None\n"
    code += "from seatrial.store.extras import install_command; print(install_command(['a>=1']))"
    said = subprocess.check_output([sys.executable, "-c", code], env={"PATH": work}, text=True)
    assert said.strip() == expected.format(shlex.quote(sys.executable))
