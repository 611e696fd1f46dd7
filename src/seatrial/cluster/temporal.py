"""Reach Temporal, and wake a workflow there. TLS and the key come from the environment."""

import asyncio
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Self

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from seatrial.cluster.workflows import WAKE, workflow_id
from seatrial.core.problem import SeatrialError
from seatrial.core.text import printable, shorten
from seatrial.models.address import is_loopback

_PREFIX = "SEATRIAL_TEMPORAL_"
_ADDRESS = re.compile(r"(?:\[(?P<six>[0-9a-fA-F:.]+)\]|(?P<name>[\w.-]+)):(?P<port>\d{1,5})")
_PATIENCE = timedelta(seconds=20)
_POLL_S = 75  # a worker's long poll lasts a minute, and is listed by the time at which it began
_MAX_FILE_BYTES = 1 << 20
_REFUSALS = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)


class Temporal:
    def __init__(self, client: Client, address: str) -> None:
        self.client, self.address = client, address

    @classmethod
    async def connect(cls, address: str, queue: str) -> Self:
        """Raises `SeatrialError` unless the server answers for the namespace."""
        key = _key()
        tls = _tls(require_address(address), bool(key))
        try:
            async with asyncio.timeout(_PATIENCE.seconds):
                client = await Client.connect(
                    address,
                    namespace=_setting("NAMESPACE") or "default",
                    api_key=key,
                    tls=tls,
                    # Its own log would break the promise that each line of stderr is JSON.
                    runtime=Runtime(telemetry=TelemetryConfig(logging=None)),
                )
        except (RuntimeError, ValueError, TimeoutError) as error:
            said = str(error).replace(key, "<key>") if key else str(error)
            raise _unreachable(address, said or "it did not answer", bool(tls)) from None
        self = cls(client, address)
        await self.has_workers(queue)
        return self

    async def wake(self, kind: str, id: str, queue: str) -> None:
        """Start the workflow, or have the open one look at the database once more."""
        with self._reported():
            await self.client.start_workflow(
                kind, id, id=workflow_id(kind, id, queue), task_queue=queue, start_signal=WAKE
            )

    async def revive(self, kind: str, id: str, queue: str) -> None:
        """Start the workflow if it is not open. The history of an open one does not grow."""
        with self._reported(), suppress(WorkflowAlreadyStartedError):
            await self.client.start_workflow(
                kind, id, id=workflow_id(kind, id, queue), task_queue=queue
            )

    async def has_workers(self, queue: str) -> bool:
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        with self._reported():
            service = self.client.workflow_service
            found = await service.describe_task_queue(request, retry=True, timeout=_PATIENCE)
        return any(time.time() - p.last_access_time.seconds < _POLL_S for p in found.pollers)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except RPCError as error:
            if error.status in _REFUSALS:
                raise _refused(self.address) from None
            if error.status is RPCStatusCode.NOT_FOUND:
                name = printable(shorten(self.client.namespace, 80))
                message = f"Temporal at `{self.address}` has no namespace `{name}`"
                details = f"`{_PREFIX}NAMESPACE` names the namespace."
                raise SeatrialError("NOT_FOUND", message, details=details) from None
            raise _unreachable(self.address, error.message, False) from None


def require_address(address: str) -> str:
    """Gives its host. A wrong address is not repeated, since it may hold a password."""
    if not ((parts := _ADDRESS.fullmatch(address)) and 0 < int(parts["port"]) < 1 << 16):
        message = "the address of Temporal must be a host and a port, as in `127.0.0.1:7233`"
        raise SeatrialError("INVALID_ARGUMENT", message)
    return parts["six"] or parts["name"]


def _setting(name: str) -> str | None:
    return os.environ.get(_PREFIX + name, "").strip() or None


def _file(name: str) -> bytes | None:
    if (path := _setting(name)) is None:
        return None
    try:
        with Path(path).expanduser().open("rb") as stream:
            data = stream.read(_MAX_FILE_BYTES + 1)
        reason = "it is empty" if not data.strip() else "it is too large"
    except OSError as error:
        data, reason = b"", str(error.strerror)
    if not data.strip() or len(data) > _MAX_FILE_BYTES:
        # The value is not shown: it may be the secret itself, put there by mistake.
        raise _invalid(f"the file that `{_PREFIX}{name}` names cannot be used: {reason}")
    return data


def _key() -> str | None:
    stated, kept = _setting("API_KEY"), _file("API_KEY_FILE")
    if stated and kept:
        raise _invalid(f"`{_PREFIX}API_KEY` and `{_PREFIX}API_KEY_FILE` exclude each other")
    key = kept.decode("utf-8-sig", "replace").strip() if kept else stated
    if key and not (key.isascii() and key.isprintable() and " " not in key):
        raise _invalid("the key for Temporal holds a space or a character that no key has")
    return key


def _tls(host: str, has_key: bool) -> TLSConfig | bool:
    wanted = (_setting("TLS") or "").lower()
    if wanted not in ("", "on", "off"):
        raise _invalid(f"`{_PREFIX}TLS` must be `on` or `off`")
    authority, certificate, key = map(_file, ("TLS_CA", "TLS_CERT", "TLS_KEY"))
    name = _setting("TLS_SERVER_NAME")
    if bool(certificate) != bool(key):
        raise _invalid(f"`{_PREFIX}TLS_CERT` and `{_PREFIX}TLS_KEY` must be set together")
    is_configured = bool(authority or certificate or name)
    if wanted == "off" and (is_configured or (has_key and not is_loopback(host))):
        raise _invalid(f"`{_PREFIX}TLS` is off, but a certificate, a name or a key needs it")
    if wanted == "off" or not (wanted or is_configured or has_key):
        return False
    return TLSConfig(
        server_root_ca_cert=authority, domain=name, client_cert=certificate, client_private_key=key
    )


def _unreachable(address: str, said: str, with_tls: bool) -> SeatrialError:
    details = printable(shorten(said, 400))
    if re.search("Unauthenticated|PermissionDenied", said):
        return _refused(address)
    if "certificate" in said.lower():
        message = f"a certificate was not accepted on the way to Temporal at `{address}`"
        details += f" See `{_PREFIX}TLS_CA`, `_TLS_SERVER_NAME`, `_TLS_CERT` and `_TLS_KEY`."
        return SeatrialError("CERTIFICATE_ERROR", message, details=details)
    message = f"Temporal at `{address}` cannot be reached{' over TLS' * with_tls}"
    return SeatrialError("NETWORK_ERROR", message, details=details)


def _refused(address: str) -> SeatrialError:
    details = f"Its key is read from `{_PREFIX}API_KEY` or `{_PREFIX}API_KEY_FILE`."
    message = f"Temporal at `{address}` refused the credentials"
    return SeatrialError("PERMISSION_DENIED", message, details=details)


def _invalid(message: str) -> SeatrialError:
    return SeatrialError("INVALID_ARGUMENT", message)
