"""A cluster's runs, agent folders and workspaces, in PostgreSQL."""

from seatrial.cluster.database.connection import Database
from seatrial.cluster.database.store import DatabaseStore
from seatrial.cluster.database.trees import Trees

__all__ = ["Database", "DatabaseStore", "Trees"]
