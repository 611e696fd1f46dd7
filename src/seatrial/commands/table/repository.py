"""The commands that serve any repository."""

from seatrial.commands.table.command import Command

COMMANDS: tuple[Command, ...] = ()
