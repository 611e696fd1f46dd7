"""What stands beside a command's data in its envelope."""

from msgspec import Struct

PER_PAGE = 50  # records that an agent gets at once, unless `--limit` says otherwise


class Pagination(Struct, frozen=True):
    """`next_token` is the value of `--page` for the next page, and `next` the whole command."""

    page: int
    per_page: int
    total: int
    next_token: str | None = None
    next: str | None = None


class Metadata(Struct, frozen=True, kw_only=True):
    tool: str
    version: str
    command: str
    timestamp: str
    invoking_agent: str | None = None
    dry_run: bool | None = None
    pagination: Pagination | None = None
