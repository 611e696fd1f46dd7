"""The tables of runs and of batches. A step that has been released never changes: add another."""

from collections.abc import Sequence

STORE = (
    """
    CREATE TABLE seatrial.runs (
        id text COLLATE "C" PRIMARY KEY,
        root text COLLATE "C",  -- the outermost run, if this is a subagent or a workflow's step
        batch text,
        epoch integer NOT NULL DEFAULT 1,
        claim uuid NOT NULL,
        lease timestamptz NOT NULL,
        paused boolean NOT NULL DEFAULT false,  -- its writer left it between two slices
        cancel boolean NOT NULL DEFAULT false,
        reported boolean NOT NULL DEFAULT false,  -- its batch's row has seen its latest event
        events integer NOT NULL DEFAULT 0,
        updated timestamptz NOT NULL DEFAULT now(),
        started text,
        agent text,
        task text,
        model text,
        exit text,
        turns integer NOT NULL DEFAULT 0,
        usd float8 NOT NULL DEFAULT 0,
        estimated boolean NOT NULL DEFAULT false
    ) WITH (fillfactor = 80);  -- each append updates a row, and no index of it
    CREATE TABLE seatrial.claims (
        run text COLLATE "C",
        epoch integer,
        events integer NOT NULL,
        worker text NOT NULL,
        at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (run, epoch)
    );
    CREATE TABLE seatrial.events (
        run text COLLATE "C",
        number integer,
        epoch integer NOT NULL,
        body bytea NOT NULL,
        PRIMARY KEY (run, number)
    );
    CREATE TABLE seatrial.blobs (
        run text COLLATE "C", digest text COLLATE "C", body bytea NOT NULL,
        PRIMARY KEY (run, digest)
    );
    CREATE TABLE seatrial.plans (run text COLLATE "C" PRIMARY KEY, body bytea NOT NULL);
    CREATE TABLE seatrial.spending (
        batch text, part integer, usd float8 NOT NULL, PRIMARY KEY (batch, part)
    );
    CREATE TABLE seatrial.contents (
        digest text COLLATE "C" PRIMARY KEY,
        body bytea NOT NULL,
        used timestamptz NOT NULL DEFAULT now()  -- when it was last uploaded, or found to be needed
    );
    """,
)

BATCHES = (
    """
    CREATE TABLE seatrial.batches (
        id text PRIMARY KEY, round text NOT NULL, setup bytea NOT NULL, queue text NOT NULL,
        jobs integer NOT NULL, cap float8, spent_before float8 NOT NULL,
        stopped boolean NOT NULL DEFAULT false, errors integer NOT NULL DEFAULT 0, cause bytea,
        worked boolean NOT NULL DEFAULT false, opened timestamptz NOT NULL DEFAULT now()
    );
    CREATE TABLE seatrial.inputs (
        run text PRIMARY KEY, batch text NOT NULL REFERENCES seatrial.batches ON DELETE CASCADE,
        round text NOT NULL, place bigint NOT NULL, label bytea NOT NULL,
        task bytea NOT NULL, agent text NOT NULL, workspace text,
        state text NOT NULL DEFAULT 'queued', woken boolean NOT NULL DEFAULT false,
        since timestamptz NOT NULL DEFAULT now(), base integer NOT NULL DEFAULT 0, holder text,
        orders bytea, limits bytea, problem bytea, due timestamptz,
        attempt timestamptz NOT NULL DEFAULT '-infinity', waits integer NOT NULL DEFAULT 0,
        delivered boolean NOT NULL DEFAULT false
    );
    CREATE INDEX ON seatrial.inputs (batch);
    CREATE INDEX ON seatrial.inputs (batch, round, place) WHERE state = 'queued';
    CREATE INDEX ON seatrial.inputs (batch) WHERE state = 'running';
    CREATE INDEX ON seatrial.inputs (batch, round, since) WHERE state = 'settled' AND NOT delivered
    """,
)

_LOCK = int.from_bytes(b"seatrial")


def migration(part: str, steps: Sequence[str]) -> str:
    """One message and one transaction, so a client that freezes cannot keep the lock."""
    guarded = "".join(
        f"""
        IF reached < {number} THEN
            EXECUTE $step${step}$step$;
            UPDATE seatrial.versions SET version = {number} WHERE part = '{part}';
        END IF;"""
        for number, step in enumerate(steps, 1)
    )
    return f"""
    DO $migration$ DECLARE reached integer; BEGIN
        PERFORM pg_advisory_xact_lock({_LOCK});
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'seatrial') THEN
            CREATE SCHEMA seatrial;
        END IF;
        CREATE TABLE IF NOT EXISTS seatrial.versions (part text PRIMARY KEY, version integer);
        INSERT INTO seatrial.versions VALUES ('{part}', 0) ON CONFLICT DO NOTHING;
        SELECT version INTO reached FROM seatrial.versions WHERE part = '{part}';{guarded}
    END $migration$"""
