# A worker, or a client. Build it from the top of the repository:
#   docker build -f deploy/Dockerfile -t seatrial .
FROM python:3.13-slim

# Add here the programs that your agents' commands and checks need.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /tmp/seatrial/
COPY src /tmp/seatrial/src
COPY examples /tmp/seatrial/examples
COPY skills /tmp/seatrial/skills
RUN pip install --no-cache-dir -c /tmp/seatrial/constraints.txt "/tmp/seatrial[cluster]" \
    && rm -rf /tmp/seatrial

RUN useradd --create-home --uid 10001 seatrial
USER seatrial
WORKDIR /home/seatrial
ENTRYPOINT ["seatrial"]
CMD ["--help"]
