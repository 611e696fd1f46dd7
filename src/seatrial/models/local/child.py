"""The server's own process, run as a script so that it starts without importing the package.

It reads its settings, which hold the key, as one line of stdin. Once the model is loaded it writes
its address and window as one line of stdout. Anything more on stdin, its end included, means stop:
the kernel closes the pipe when the parent dies, however it dies.

Native code may keep Python's lock while a model loads, and a thread could not watch the pipe
then. The process forks instead: one half serves, and the other only watches and kills.
"""

import json
import os
import select
import signal
import sys
from typing import Any, NoReturn, TypedDict

# Room for a long task. Memory for the window is taken at the start, and grows with it.
WINDOW = 16384
# Prompts that take turns in the one slot are kept here, so that neither is read twice.
PROMPT_CACHE_MIB = 2048
SEED = 0
# llama.cpp's flag for a temperature that was chosen, which a model's file may not override.
TEMPERATURE_IS_SET = 1 << 6


class Settings(TypedDict):
    model: str
    alias: str
    template: str | None
    key: str
    threads: int


def main() -> NoReturn:
    settings = json.loads(sys.stdin.buffer.readline())
    if (server := os.fork()) == 0:
        _serve(settings)
    os.close(sys.stdout.fileno())  # so that the parent sees the pipe end if the server dies
    _wait_for_stop()
    os.kill(server, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(server, 0)[1])
    if status < 0:
        os.kill(os.getpid(), -status)  # tells the parent which signal it was
    os._exit(abs(status))


def _wait_for_stop() -> None:
    """Both halves wait here, so neither may consume what arrives."""
    select.select([sys.stdin], [], [])


def _serve(settings: Settings) -> NoReturn:
    report = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        import xllamacpp

        server = xllamacpp.Server(_configure(xllamacpp.CommonParams(), settings))
        address = server.listening_address
        ready = json.dumps([address, _window(address, settings["key"])])
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    os.write(report, f"{ready}\n".encode())
    _wait_for_stop()
    os._exit(0)


def _configure(params: Any, settings: Settings) -> Any:
    params.model.path, params.model_alias = settings["model"], {settings["alias"]}
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [settings["key"]]
    params.ui = params.endpoint_slots = False
    params.n_ctx, params.n_parallel, params.cache_ram_mib = WINDOW, 1, PROMPT_CACHE_MIB
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    params.sampling.temp, params.sampling.seed = 0.0, SEED
    params.sampling.user_sampling_config = TEMPERATURE_IS_SET
    params.use_jinja, params.chat_template = True, settings["template"] or ""
    return params


def _window(address: str, key: str) -> int:
    """Ask the server, which narrows the window for a model that was trained on less."""
    from http.client import HTTPConnection

    connection = HTTPConnection(address.removeprefix("http://"))
    connection.request("GET", "/props", headers={"Authorization": f"Bearer {key}"})
    return int(json.load(connection.getresponse())["default_generation_settings"]["n_ctx"])


if __name__ == "__main__":
    main()
