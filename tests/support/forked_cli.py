"""Runs the command in a fork of a process that has already imported it, to spare the start-up."""

import atexit
import gc
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue

_PRELOADED = (
    *("frontends.cli.main", "frontends.screens.choice", "models.codecs.openai_chat"),
    *("commands.working.work", "commands.runs.again", "commands.runs.past", "tools.web_fetch"),
)
# A parent answers one order at a time, and is put back only once its answer has been read.
_idle = SimpleQueue()


def run_forked(arguments, stdin, cwd):
    """The exit status, stdout and stderr. Several threads may call this at once."""
    try:
        parent = _idle.get_nowait()
    except Empty:
        parent = _new_parent()
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(stdin)
        order = [list(map(os.fsdecode, arguments)), dict(os.environ), str(cwd), folder]
        print(json.dumps(order), file=parent.stdin, flush=True)
        status = int(parent.stdout.readline())
        _idle.put(parent)
        return status, *(file.read_bytes() for file in streams[1:])


def _new_parent():
    pipe = subprocess.PIPE
    parent = subprocess.Popen([sys.executable, __file__], stdin=pipe, stdout=pipe, text=True)
    atexit.register(parent.communicate)
    return parent


def _serve():
    for module in _PRELOADED:
        import_module(f"seatrial.{module}")
    for module in ("httpx2._transports.default", "anyio._backends._asyncio", "httpcore2"):
        with suppress(ImportError):
            import_module(module)
    gc.freeze()  # or each child would copy every page to look through it
    while line := sys.stdin.readline():
        if (child := os.fork()) == 0:
            _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become(arguments, environment, cwd, folder):
    import signal

    from seatrial import __main__

    signal.alarm(120)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    for number, name in enumerate(("in", "out", "err")):
        opened = os.open(Path(folder, name), os.O_RDWR | os.O_CREAT)
        os.dup2(opened, number)
        os.close(opened)
    sys.argv = [__main__.__file__, *arguments]
    try:
        __main__.main()
    except SystemExit as end:
        atexit._run_exitfuncs()
        os._exit(end.code)


if __name__ == "__main__":
    _serve()
