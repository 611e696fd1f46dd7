"""Combine the settings files. Restrictions always count, and a project's grants only with trust."""

import os
from difflib import get_close_matches
from pathlib import Path

from msgspec import Struct

from seatrial.core.permissions import MODES, Effect, Mode, Rule, parse_mode, parse_rule
from seatrial.core.permissions.rules import caveat
from seatrial.core.problem import Problem, SeatrialError
from seatrial.core.text import printable
from seatrial.paths import real_path
from seatrial.settings.files import Section, invalid, read_all
from seatrial.settings.trust import remembered

_EFFECTS: tuple[Effect, ...] = ("deny", "ask", "allow")
_RESTRICTING = ("deny", "ask", "defaultMode", "disableBypassPermissionsMode")
_LIKENESS = 0.8  # `denny` is a misspelling of `deny`, and `disableAutoMode` is another setting


class Settings(Struct, frozen=True, kw_only=True):
    """Sections come in order of precedence. `withheld` is what waits for trust, a line each."""

    rules: tuple[Rule, ...] = ()
    mode: Mode | None = None
    bypass_disabled: bool = False
    additional_directories: tuple[Path, ...] = ()
    warnings: tuple[Problem, ...] = ()
    hooks: tuple[Section, ...] = ()
    other_hooks: bool = True  # those that are not in a managed file may run
    sandbox: tuple[Section, ...] = ()
    withheld: tuple[str, ...] = ()


def load_settings(workspace: Path | None, *, trusted: bool) -> Settings:
    """Raises `INVALID_SETTINGS` for a file or a restriction that cannot be read."""
    workspace = workspace and workspace.resolve()
    return _Loader(workspace, read_all(workspace, trusted)).load()


class _Loader:
    def __init__(self, workspace: Path | None, files: list[Section]) -> None:
        self._workspace, self._files = workspace, files
        self._trusted_files = {file.file for file in files if file.trusted}
        self._warnings: list[Problem] = []
        self._withheld: list[str] = []
        self._only_managed = False

    def load(self) -> Settings:
        for file in self._files:
            _check_keys(file, ("permissions", "hooks", "sandbox"))
            _check_keys(file.at("permissions"), _RESTRICTING)
        bypass_disabled = sum(map(_disables_bypass, self._files)) > 0
        return Settings(
            rules=tuple(
                rule for effect in _EFFECTS for f in self._files for rule in self._rules(f, effect)
            ),
            mode=self._mode(bypass_disabled),
            bypass_disabled=bypass_disabled,
            additional_directories=tuple(dict.fromkeys(self._directories())),
            hooks=self._hooks(),
            other_hooks=not self._only_managed,
            sandbox=self._sandbox(),
            warnings=tuple(self._warnings),
            withheld=tuple(self._withheld),
        )

    def _rules(self, file: Section, effect: Effect) -> list[Rule]:
        grants = effect == "allow"
        if grants and file.scope != "managed" and self._managed("allowManagedPermissionRulesOnly"):
            return []
        in_project = self._workspace if file.scope in ("local", "project") else None
        own = remembered(in_project) if in_project and grants else ()
        rules = []
        for where, text in self._strings(file, effect, strict=not grants):
            try:
                rule = parse_rule(text, effect, where, str(in_project or file.file.parent))
            except SeatrialError as error:
                if not grants:
                    raise
                self._warn(where, str(error).removeprefix(f"{where}: "))
                continue
            if why := caveat(rule):
                self._warn(where, f"the {effect} rule `{rule.text}` has no effect: {why}")
            if not grants or text in own or self._granted(file, where, f"allow {rule.text}"):
                rules.append(rule)
        return rules

    def _mode(self, bypass_disabled: bool) -> Mode | None:
        mode: Mode | None = None
        for file in reversed(self._files):
            section = file.at("permissions", "defaultMode")
            if (value := section.value) is None:
                continue
            where = section.where()
            if value == "auto":
                self._warn(where, "there is no mode `auto`, so `default` is used")
            try:
                wanted = parse_mode("default" if value == "auto" else str(value))
            except SeatrialError as error:
                raise invalid(where, str(error)) from None
            if wanted == "bypassPermissions" and bypass_disabled:
                self._warn(where, "`bypassPermissions` is disabled, so it is not used")
                continue
            is_looser = MODES.index(wanted) > MODES.index(mode or "default")
            if not is_looser or self._granted(file, where, f"mode {wanted}"):
                mode = wanted
        return mode

    def _directories(self) -> list[Path]:
        return [
            real_path((self._workspace or Path.cwd()) / os.path.expanduser(text))
            for file in self._files
            for where, text in self._strings(file, "additionalDirectories", strict=False)
            if self._granted(file, where, f"directory {text}")
        ]

    def _hooks(self) -> tuple[Section, ...]:
        """Hooks may be what guards a run, so turning them off takes trust as well."""
        switch: Section | None = None
        for section in (file.at("disableAllHooks") for file in reversed(self._files)):
            wanted = _flag(section, "disableAllHooks")
            changes = wanted is not None and (wanted or bool(switch and switch.value))
            what = f"turn hooks {'off' if wanted else 'on'}"
            if changes and self._granted(section, section.where(), what):
                switch = section
        is_off = bool(switch and switch.value)
        only_managed = self._only_managed = is_off or self._managed("allowManagedHooksOnly")
        if switch and is_off and switch.scope == "managed":
            return ()
        found = []
        for section in (file.at("hooks") for file in self._files):
            if section.value in (None, {}) or (only_managed and section.scope != "managed"):
                continue
            events = ", ".join(section.value) if isinstance(section.value, dict) else "events"
            if self._granted(section, section.where(), f"hooks on {events}"):
                found.append(section)
        return tuple(found)

    def _sandbox(self) -> tuple[Section, ...]:
        sections = [file.at("sandbox") for file in self._files]
        for section in sections:
            for group in (section.at("filesystem"), section.at("network")):
                for key, value in group.value.items() if isinstance(group.value, dict) else ():
                    if key.startswith("allow") and value:
                        listed = ", ".join(map(str, value if isinstance(value, list) else [value]))
                        self._granted(section, group.where(key), f"sandbox {key} {listed}")
        return tuple(section for section in sections if section.value is not None)

    def _strings(self, file: Section, key: str, strict: bool) -> list[tuple[str, str]]:
        """The items of a list under `permissions`, each after its place."""
        section = file.at("permissions", key)
        is_list = isinstance(section.value, list)
        items = section.value if is_list else [] if section.value is None else [None]
        found = []
        for index, item in enumerate(items):
            where, message = section.where(index), f"`{key}` must be a list of strings"
            if isinstance(item, str) and "\0" not in item:
                found.append((where, item))
            elif strict:
                raise invalid(where, message)
            else:
                self._warn(where, message)
        return found

    def _managed(self, key: str) -> bool:
        return any(_flag(file.at(key), key) for file in self._files if file.scope == "managed")

    def _granted(self, section: Section, where: str, what: str) -> bool:
        """A project's file may be the user's own too. Its grants then hold as the user's."""
        if not (section.trusted or section.file in self._trusted_files):
            line = f"{what} ({where.removeprefix(f'{self._workspace}/')})"
            self._withheld.append(printable(line))
        return section.trusted

    def _warn(self, where: str, message: str) -> None:
        problem = Problem("INVALID_SETTINGS", f"{where}: {message}", where, severity="warning")
        self._warnings.append(problem)


def _check_keys(section: Section, restricting: tuple[str, ...]) -> None:
    """Unknown keys belong to other programs, unless they are a restriction misspelt."""
    if section.value is None:
        return
    if not isinstance(section.value, dict):
        raise invalid(section.where(), "`permissions` must be an object")
    known = {name.lower(): name for name in restricting}
    for key in section.value:
        near = get_close_matches(key.lower(), known, 1, _LIKENESS)
        if near and key not in restricting:
            raise invalid(section.where(key), f"`{key}` is no setting; write `{known[near[0]]}`")
        if key in ("deny", "ask", "disableBypassPermissionsMode") and key not in restricting:
            raise invalid(section.where(key), f"`{key}` belongs inside `permissions`")


def _disables_bypass(file: Section) -> bool:
    section = file.at("permissions", "disableBypassPermissionsMode")
    if section.value not in (None, False, True, "disable"):
        raise invalid(section.where(), '`disableBypassPermissionsMode` must be "disable"')
    return bool(section.value)


def _flag(section: Section, key: str) -> bool | None:
    if section.value is None or isinstance(section.value, bool):
        return section.value
    raise invalid(section.where(), f"`{key}` must be true or false")
