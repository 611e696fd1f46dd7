"""Finds what the programs on PATH need to read, without opening the folders around them."""

import os
from collections.abc import Iterable
from contextlib import suppress

from seatrial.sandbox.paths import Tracer, matching, within

# A file that marks an installation, and its parts beyond `bin`. Parts are named one by one since
# the top of an installation is where credentials and settings are kept.
PREFIX = ("lib", "lib64", "libexec", "include", "share")
LAYOUTS = {
    "pyvenv.cfg": (*PREFIX, "pyvenv.cfg"),
    "lib*/py*/os.py": PREFIX,
    "conda-meta": (*PREFIX, "conda-meta", "ssl", "*-conda-linux-gnu"),
    "lib/node_modules": PREFIX,
    "lib/ruby": PREFIX,
    "lib/rustlib": PREFIX,
    "bin/rustup": ("registry",),
    "pkg/tool": ("pkg", "src", "lib", "go.env", "VERSION"),
    "lib/jvm.cfg": (*PREFIX, "conf", "release"),
    "Cellar": (*PREFIX, "Cellar", "opt"),
    # pyenv, and rbenv and nodenv, which share its layout.
    "versions/../shims": ("shims", "versions", "version", "libexec", "plugins", "*env.d"),
}

# Thousands of entries, whose links stay among the system's files.
DISTRIBUTION_BINS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")

# The user's choice among installed versions, which is no secret.
VERSION_VARIABLES = ("PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "RUSTUP_TOOLCHAIN")


class Toolchains:
    """The toolchains behind some PATH entries: the `paths` to grant, the `links` on the way to
    them, their variables, and the `home_links` that they expect to find in the private home.

    Whatever lies in an `untrusted` folder may have been planted, so it can lead to a recognised
    installation elsewhere and to nothing else.
    """

    def __init__(
        self, entries: Iterable[str], home: str, untrusted: tuple[str, ...], tracer: Tracer
    ) -> None:
        self.paths: list[str] = []
        self.links: dict[str, str] = {}
        self.env = {name: os.environ[name] for name in VERSION_VARIABLES if name in os.environ}
        self.home_links: dict[str, str] = {}
        self._home = home
        self._trace = tracer.trace
        self._untrusted = untrusted
        self._seen: set[str] = set()
        for entry in entries:
            self._add_entry(entry)

    def _add_entry(self, entry: str) -> None:
        folder, trusted = self._follow(entry)
        if trusted:
            self.paths.append(folder)
        if folder in DISTRIBUTION_BINS:
            return
        self._add_installation(os.path.dirname(folder))
        if folder == self._trace(f"{self._home}/.local/bin")[0]:
            self.paths += matching(self._home, ".local/lib/python*")
            self.home_links[".local/lib"] = f"{self._home}/.local/lib"
        with suppress(OSError), os.scandir(folder) as programs:
            for program in programs:
                if program.is_symlink():
                    self._add_program(program.path)

    def _add_program(self, link: str) -> None:
        """pipx, uv and virtual environments link to programs that are installed elsewhere."""
        program, trusted = self._follow(link)
        if os.path.isfile(program) and os.access(program, os.X_OK):
            self._add_installation(os.path.dirname(os.path.dirname(program)))
            if trusted:
                self.paths.append(program)

    def _add_installation(self, root: str) -> None:
        if root in self._seen or root in ("/", "/usr"):
            return
        self._seen.add(root)
        if base := _base_interpreter_folder(root):
            self._add_installation(os.path.dirname(self._follow(base)[0]))
        if within(root, *self._untrusted):
            return
        markers = [marker for marker in LAYOUTS if matching(root, marker)]
        parts = {part for marker in markers for part in ("bin", *LAYOUTS[marker])}
        if root in (self._home, self._trace(f"{self._home}/.local")[0]):
            parts.discard("share")  # there it holds every application's data
        self.paths += [path for part in parts for path in matching(root, part)]
        if "bin/rustup" in markers:
            self._add_rustup(root)

    def _add_rustup(self, cargo_home: str) -> None:
        rustup = os.path.abspath(os.environ.get("RUSTUP_HOME") or f"{self._home}/.rustup")
        # Both tools write to their folders, so they get private ones that link to these parts.
        for part in ("toolchains", "settings.toml"):
            self.paths.append(f"{rustup}/{part}")
            self.home_links[f".rustup/{part}"] = f"{rustup}/{part}"
        self.env["CARGO_NET_OFFLINE"] = "true"
        if os.path.isdir(registry := f"{cargo_home}/registry"):
            self.home_links[".cargo/registry"] = registry

    def _follow(self, path: str) -> tuple[str, bool]:
        real, links = self._trace(path)
        self.links |= links
        return real, not any(within(step, *self._untrusted) for step in (real, *links))


def _base_interpreter_folder(root: str) -> str | None:
    config = f"{root}/pyvenv.cfg"
    if os.path.isfile(config):
        with suppress(OSError), open(config, encoding="utf-8", errors="replace") as lines:
            for line in lines:
                key, _, value = (part.strip() for part in line.partition("="))
                if key == "home" and os.path.isabs(value):
                    return value
    return None
