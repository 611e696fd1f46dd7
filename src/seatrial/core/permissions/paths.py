"""Which paths a `Read` or `Edit` rule covers, and which are sensitive without any rule."""

import posixpath
import re
from functools import lru_cache

from seatrial.core.permissions.policy import Policy, Rule

# Another program runs or obeys what these hold, outside any sandbox.
_SENSITIVE = frozenset(
    {
        *(".git", ".gitconfig", ".gitmodules", ".husky", ".githooks", ".pre-commit-config.yaml"),
        *(".seatrial", ".claude", ".claude.json", ".mcp.json", ".agents", "skills-lock.json"),
        *(".vscode", ".idea", ".devcontainer", ".ssh", ".envrc", ".ripgreprc"),
        *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
        *(".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", "config.fish"),
    }
)
_SPECIAL = re.compile(r"[*?\[\]\\]")
_TOKEN = re.compile(r"\\.|\*+|\[[!^]?+\]?+[^\]]*\]|.", re.DOTALL)


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def normal(path: str) -> str:
    """`normpath` keeps two leading slashes, which name the same file as one."""
    return "/" + posixpath.normpath(path).lstrip("/")


def is_sensitive(path: str, workspace: str) -> bool:
    """The workspace's own path does not count: it may well lie under `.claude`."""
    inner = path[len(workspace) :] if within(path, workspace) else path
    return not _SENSITIVE.isdisjoint(inner.lower().split("/"))


def mentions_sensitive(command: str) -> bool:
    bare = re.sub(r"""\\\n|["'\\]""", "", command).lower()
    return not _SENSITIVE.isdisjoint(re.findall(r"[\w.-]+", bare))


def covers(rule: Rule, policy: Policy, path: str, is_folder: bool = False) -> bool:
    """Whether the rule's pattern names `path`, which is absolute and normal, or a folder above."""
    return expression(rule, policy.workspace, policy.home).match(path + "/" * is_folder) is not None


def fixed_path(rule: Rule, policy: Policy) -> str | None:
    """The one file or folder that the rule names, if it has no wildcard but a last one."""
    base, pattern = _rooted(rule, policy.workspace, policy.home)
    pattern = re.sub(r"/\*+$", "", pattern)
    is_fixed = pattern.startswith("/") and not _SPECIAL.search(pattern)
    return normal(base + pattern) if is_fixed else None


def pattern_for(path: str, policy: Policy) -> str:
    """The pattern of an allow rule for `path` and nothing beside it."""
    inside = within(path, policy.workspace)
    text = "." + path[len(policy.workspace) :] if inside else f"/{path}"
    return _SPECIAL.sub(r"\\\g<0>", text)


@lru_cache(maxsize=4096)
def expression(rule: Rule, workspace: str, home: str) -> re.Pattern[str]:
    """Raises `ValueError` or `re.error` for a pattern that means nothing."""
    base, pattern = _rooted(rule, workspace, home)
    segments = [segment for segment in pattern.split("/") if segment not in ("", ".")]
    if ".." in segments:
        raise ValueError("`..` may only come first")
    # As in `.gitignore`, a lone name floats. In a restriction, so does a lone `name/**`.
    is_lone = len(segments) == 1 or (rule.restricts and segments[1:] == ["**"])
    if is_lone and not pattern.startswith("/"):
        segments.insert(0, "**")
    only_folders = pattern.endswith("/")
    while segments[-1:] == ["**"]:
        segments.pop()
        only_folders = True
    body = "".join("(?:/[^/]+)*" if each == "**" else f"/{_name(each)}" for each in segments)
    end = "/" if only_folders else r"(?:/|\Z)"
    return re.compile(re.escape(base.rstrip("/")) + body + end)


def _rooted(rule: Rule, workspace: str, home: str) -> tuple[str, str]:
    """The folder that the pattern starts from, and the rest. A leading `/` pins it there."""
    text = rule.specifier or "**"
    if text.startswith("//"):
        base, text = "/", text[1:]
    elif text == "~" or text.startswith("~/"):
        base, text = home, text[1:]
    elif text.startswith("/"):
        base = rule.anchor or workspace
    elif text.startswith("./"):
        base, text = workspace, text[2 if rule.restricts else 1 :]
    else:
        base = workspace
    while up := re.match(r"/?\.\.(?=/|\Z)", text):
        base, text = posixpath.dirname(base), text[up.end() :]
    return base, text


def _name(segment: str) -> str:
    parts = []
    for token in _TOKEN.findall(segment):
        if token in ("[", "\\") or "[:" in token:
            raise ValueError(f"`{token}` is unfinished or not supported")
        if token[0] == "[":
            negated = token[1] in "!^"
            members = re.sub(r"[\[\]\\^&~|]", r"\\\g<0>", token[1 + negated : -1])
            parts.append(f"(?!/)[{'^' * negated}{members}]")
        else:
            parts.append({"*": "[^/]*", "?": "[^/]"}.get(token[0], re.escape(token[-1])))
    return "".join(parts)
