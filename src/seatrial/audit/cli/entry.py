"""The first program of each call in the sandbox: it gives the tool its streams and variables.

It runs under `python -I -S` in the scratch folder, and imports little because every call waits
for it. Its arguments are three descriptors, `NAME=VALUE` words, `--`, and the tool's command line.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` would load `enum`
import fcntl
import os
import resource
import sys
import termios

# The sandbox sets these to keep commands plain, which would hide what is being audited.
MASKING = ("NO_COLOR", "PYTHONUNBUFFERED", "GIT_TERMINAL_PROMPT")
# Toolchains that the sandbox links into its own home folder, which the tool's replaces.
LINKED = {"PYTHONUSERBASE": ".local", "RUSTUP_HOME": ".rustup", "CARGO_HOME": ".cargo"}
# Stops a tool that floods a file, and is far above what a sample command writes.
MAX_FILE_BYTES = 256 << 20


def main() -> None:
    streams, end = [int(word) for word in sys.argv[1:4]], sys.argv.index("--")
    env = {name: value for name, value in os.environ.items() if name not in MASKING}
    for name, folder in LINKED.items():
        if os.path.isdir(linked := f"{env['HOME']}/{folder}"):
            env[name] = linked
    top = os.getcwd()
    env |= {"HOME": f"{top}/home", "TMPDIR": f"{top}/tmp", "PWD": f"{top}/work"}
    env.update(word.partition("=")[::2] for word in sys.argv[4:end])
    os.chdir("work")
    if os.isatty(streams[0]):
        if os.getsid(0) != os.getpid():
            os.setsid()
        fcntl.ioctl(streams[0], termios.TIOCSCTTY, 0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for stream in set(streams):
        os.close(stream)
    if not 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] <= MAX_FILE_BYTES:
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, and an exec would keep that
        signal.signal(ignored, signal.SIG_DFL)
    # The shell gives 126 or 127 for what cannot start, and runs a script that has no `#!`.
    os.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *sys.argv[end + 1 :]], env)


if __name__ == "__main__":
    main()
