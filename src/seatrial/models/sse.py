"""Server-sent events, from bytes that may be split anywhere."""


class EventStream:
    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each event that `chunk` completes. Comments are not events."""
        if not chunk:
            return []
        skip, self._after_cr = self._after_cr, chunk.endswith(b"\r")
        ended = (chunk.removeprefix(b"\n") if skip else chunk).splitlines()
        rest = b"" if chunk.endswith((b"\r", b"\n")) else ended.pop()
        if ended and self._line:
            ended[0] = bytes(self._line + ended[0])
            self._line.clear()
        events = []
        for line in ended:
            line = line.removeprefix(b"\xef\xbb\xbf")
            if line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            elif not line and self._data:
                events.append(b"\n".join(self._data))
                self._data = []
        self._line += rest
        return events

    def close(self) -> list[bytes]:
        """Some servers leave out the blank line after their last event."""
        return self.feed(b"\r\n\r\n")
