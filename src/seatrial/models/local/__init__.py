"""Models that run on this machine: the embedded one, a GGUF file, or a repository of the hub."""

from seatrial.models.local.serving import LocalStatus, Served, serve, status

__all__ = ["LocalStatus", "Served", "serve", "status"]
