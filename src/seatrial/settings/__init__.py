"""Settings files, and whether a project's own are trusted."""

from seatrial.settings import trust
from seatrial.settings.load import Settings, load_settings
from seatrial.settings.remember import remember_grant

__all__ = ["Settings", "load_settings", "remember_grant", "trust"]
