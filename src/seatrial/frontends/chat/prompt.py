"""A program that reads one message with readline. It imports only the standard library.

readline blocks its thread and cannot be cancelled, while a chat's MCP servers must be heard at the
prompt too. So each prompt is a process. Its argument is a socket, from which it reads a line of
JSON with its settings, and to which it writes the message as JSON: `null` if the user leaves.
"""

import json
import os
import select
import signal
import sys
import termios
import threading
from contextlib import suppress

_PASTE_GAP_S = 0.03  # nobody types so soon after Enter, so what follows belongs to a paste
_GNU_SETTINGS = (
    "tab: complete",
    "set show-all-if-ambiguous on",
    "set enable-bracketed-paste on",
    r'"\C-j": "\C-v\C-j"',
    r'"\e\C-m": "\C-v\C-j"',
)
_LIBEDIT_SETTINGS = ("bind ^I rl_complete", "bind ^R em-inc-search-prev")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the chat hears it too, and tidies up
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    link = int(sys.argv[1])
    with open(link, "rb", closefd=False) as incoming, open(link, "w") as outgoing:
        settings, prompt = json.loads(incoming.readline()), "> "
        threading.Thread(target=_end_with_the_chat, args=[link], daemon=True).start()
        with suppress(ImportError):  # the terminal itself can erase and echo
            if _set_up(settings["history"], settings["commands"]) and settings["color"]:
                prompt = "\1\x1b[1;36m\2> \1\x1b[0m\2"
        outgoing.write(json.dumps(_message(prompt)))


def _end_with_the_chat(link: int) -> None:
    """Left behind, this would take the shell's keys, and libedit spins once the terminal closes."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they must wake readline
    with suppress(OSError):
        os.read(link, 1)  # the chat sends no more
        os._exit(1)


def _message(prompt: str) -> str | None:
    lines: list[str] = []
    while True:
        try:
            line = input("" if lines else prompt)
        except EOFError:
            print()
            if not lines:
                return None
            lines = []
            continue
        if _more_is_coming():
            lines.append(line)
        elif line.endswith("\\"):
            lines.append(line[:-1])
        elif (message := "\n".join((*lines, line))).strip():
            return message
        else:
            lines = []


def _more_is_coming() -> bool:
    """Only GNU readline is told of a paste, and not by every terminal."""
    before = termios.tcgetattr(0)
    flags = before[3] & ~(termios.ICANON | termios.ECHO)  # or half a line would not count
    termios.tcsetattr(0, termios.TCSANOW, [*before[:3], flags, *before[4:]])
    try:
        return bool(select.select([0], [], [], _PASTE_GAP_S)[0])
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)


def _set_up(history: list[str], commands: list[str]) -> bool:
    """Says whether this is GNU readline. The Pythons of uv and of macOS have libedit."""
    import readline

    found: list[str] = []

    def complete(text: str, number: int) -> str | None:
        """A tab that completes nothing, or is part of a paste, stays a tab."""
        if number == 0:
            is_pasted = select.select([0], [], [], 0)[0]
            matching = [name for name in commands if text and name.startswith(text)]
            found[:] = matching if matching and not is_pasted else [f"{text}\t"]
        return found[number] if number < len(found) else None

    is_gnu = "libedit" not in (readline.__doc__ or "")
    for setting in _GNU_SETTINGS if is_gnu else _LIBEDIT_SETTINGS:
        readline.parse_and_bind(setting)
    readline.set_completer_delims("")
    readline.set_completer(complete)
    readline.set_auto_history(False)
    for message in history:
        with suppress(UnicodeError):  # it was typed under another locale
            readline.add_history(message)

    def remember_the_terminal() -> None:
        modes = termios.tcgetattr(0)

        def after_ctrl_z(*_: object) -> None:
            termios.tcsetattr(0, termios.TCSANOW, modes)
            print(f"\x1b[?2004h> {readline.get_line_buffer()}", end="", flush=True)

        signal.signal(signal.SIGCONT, after_ctrl_z)

    if is_gnu:
        readline.set_startup_hook(remember_the_terminal)
    return is_gnu


if __name__ == "__main__":
    main()
