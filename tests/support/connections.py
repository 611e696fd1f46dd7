"""Use a connection from a test that is not async, and hear what it tells the operator."""

import asyncio
from pathlib import Path

from seatrial.core.messages import Request, User
from seatrial.core.operator import Operator
from seatrial.models.connection import Connection

HELLO = Request("Be brief.", (User("hi"),))


class Listener(Operator):
    def __init__(self):
        self.notes = []

    def note(self, level, code, message):
        self.notes.append((code, message))

    @property
    def codes(self):
        return [code for code, _ in self.notes]


def connect(model, operator=None):
    return Connection(model, [Path()], operator or Operator(), agreed=False)


def using(model, action, operator=None):
    """What the async function `action` makes of a connection."""

    async def main():
        async with connect(model, operator) as connection:
            return await action(connection)

    return asyncio.run(main())


def complete(model, request=HELLO, operator=None):
    return using(model, lambda connection: connection.complete(request), operator)


def complete_each(model, *requests, operator=None):
    async def action(connection):
        await connection.prepare()
        return [await connection.complete(request) for request in requests]

    return using(model, action, operator)


def prepared(model, operator=None):
    async def action(connection):
        await connection.prepare()
        return connection

    return using(model, action, operator)
