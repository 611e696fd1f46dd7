"""Short ways to write a policy and a call."""

from seatrial.core.permissions import Act, Policy, Target, parse_rule


def policy(mode="default", workspace="/w", **lists):
    rules = tuple(
        parse_rule(text, effect, "settings.json:3", str(workspace))
        for effect, texts in lists.items()
        for text in texts
    )
    return Policy(rules, mode, str(workspace), "/home/me")


def bash(command, **facts):
    return Act("Bash", {"command": command}, command=command, **facts)


def read(path, resolved=None, tool="Read", **facts):
    target = Target(path, resolved or path)
    return Act(tool, {"file_path": path}, reads=(target,), read_only=True, **facts)


def write(path, resolved=None, tool="Write", **facts):
    return Act(tool, {"file_path": path}, writes=(Target(path, resolved or path),), **facts)


def fetch(url):
    return Act("WebFetch", {"url": url}, url=url, read_only=True)
