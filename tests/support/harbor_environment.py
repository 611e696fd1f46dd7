"""An environment for Harbor that needs no container engine: bubblewrap, over a temporary folder."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities


class StandIn(BaseEnvironment):
    """As in Harbor's Docker environment, each command is `bash -c`, with its streams merged."""

    @staticmethod
    def type():
        return "stand-in"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp(dir=os.environ["STAND_IN_FOLDER"]))
        for name in ("app", "tmp", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self.root / name).mkdir(parents=True)

    async def stop(self, delete):
        pass

    def _inside(self, path):
        return self.root / str(path).lstrip("/")

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._inside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._inside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._inside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._inside(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        system = [top for top in ("/usr", "/bin", "/lib", "/lib64", "/etc") if os.path.exists(top)]
        process = await asyncio.create_subprocess_exec(
            *(shutil.which("bwrap"), "--unshare-net", "--bind", self.root, "/", "--dev", "/dev"),
            *(word for top in system for word in ("--ro-bind", top, top)),
            *("--chdir", cwd or "/app", "bash", "-c", command),
            env={"PATH": "/usr/bin:/bin", **(self._merge_env(env) or {})},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await asyncio.wait_for(process.communicate(), timeout_sec)
        text = output.decode(errors="replace")
        return ExecResult(stdout=text or None, return_code=process.returncode)
