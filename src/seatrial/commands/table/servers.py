"""The commands that serve other programs."""

from seatrial.commands.table.command import Command

COMMANDS: tuple[Command, ...] = ()
