"""Models that run on this machine: the embedded one, a GGUF file, or a repository of the hub."""

from seatrial.models.local.serving import LocalStatus, Served, require_servable, serve, status

__all__ = ["LocalStatus", "Served", "require_servable", "serve", "status"]
