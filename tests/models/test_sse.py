import random
import re
from itertools import pairwise

from seatrial.models.sse import EventStream

BOM = b"\xef\xbb\xbf"
PIECES = [b"data:", b"data: ", b"\ndata: x", b": hi", b"\r", b"\n", b"\r\n", b"\x0c\x85", BOM, b"y"]


def events_in(body):
    events, data = [], []
    for line in [*re.split(rb"\r\n|\n|\r", body), b""]:
        if (line := line.removeprefix(BOM)).startswith(b"data:"):
            data.append(line[5:].removeprefix(b" "))
        elif not line and data:
            events.append(b"\n".join(data))
            data = []
    return events


def test_a_stream_gives_the_same_events_wherever_it_is_split():
    rng = random.Random(0)
    for _ in range(2000):
        body, stream = b"".join(rng.choices(PIECES, k=rng.randrange(20))), EventStream()
        cuts = sorted(rng.choices(range(len(body) + 1), k=rng.randrange(12)))
        found = [e for a, b in pairwise([0, *cuts, len(body)]) for e in stream.feed(body[a:b])]
        assert found + stream.close() == events_in(body)
