"""`worker`: drive the runs of a cluster's batches, within what its operator allows."""

import tempfile
from pathlib import Path

from msgspec import Struct

from seatrial.commands.choices import duration
from seatrial.commands.cluster_access import addresses, reached
from seatrial.commands.context import Context, DryRun
from seatrial.commands.servers.parameters import Worker
from seatrial.core.problem import SeatrialError


class Served(Struct, frozen=True):
    """`slices` counts the turns that the worker took at runs."""

    worker: str
    slices: int


async def worker(given: Worker, context: Context) -> Served | DryRun:
    from seatrial.cluster.grants import Grants, ModelGrant

    if not given.allow_model:
        message = "a worker needs `--allow-model`, which says what batches may spend its keys on"
        details = "For example `--allow-model 'openai/*'`, or `--allow-model NAME@URL`."
        hint = context.rehearsal("--allow-model", "PROVIDER/*")
        raise SeatrialError("MISSING_ARGUMENT", message, hint=hint, details=details)
    if not given.queue.strip():
        raise SeatrialError("INVALID_ARGUMENT", "`--queue` is empty")
    grants = Grants(
        models=tuple(map(ModelGrant.parse, given.allow_model)),
        hosts=given.allow_host,
        allow=given.allow,
        deny=given.deny,
        modes=given.allow_mode,
        servers=given.allow_server,
        trust=given.dangerously_trust,
    )
    seconds, grace = duration("--slice", given.slice), duration("--grace", given.grace)
    if given.dry_run:
        return _rehearsed(given)
    addresses(given)
    from seatrial.cluster.log import Log
    from seatrial.cluster.slice import Station
    from seatrial.cluster.worker import serve
    from seatrial.models.local.server import keeping_servers

    async with reached(given, given.queue, is_worker=True) as cluster, keeping_servers():
        with tempfile.TemporaryDirectory(prefix="seatrial-worker-") as empty:
            station = Station(
                batches=cluster.batches,
                store=cluster.store,
                trees=cluster.trees,
                grants=grants,
                queue=given.queue,
                log=Log(context.operator),
                seconds=seconds,
                empty=Path(empty),
            )
            slices = await serve(station, cluster.temporal, given.concurrency, grace)
    return Served(cluster.temporal.client.identity, slices)


def _rehearsed(given: Worker) -> DryRun:
    granted = {
        "allow the model": given.allow_model,
        "allow the host": given.allow_host,
        "allow the rule": given.allow,
        "allow the mode": given.allow_mode,
        "allow the MCP server": given.allow_server,
        "allow a batch's own": ("hooks, grants and MCP servers",) * given.dangerously_trust,
        "deny": given.deny,
    }
    actions = tuple(f"{verb} {each}" for verb, things in granted.items() for each in things)
    summary = f"the worker would drive {given.concurrency} runs at once for `{given.queue}`"
    return DryRun(actions, summary)
