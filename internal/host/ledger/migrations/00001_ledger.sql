-- Times are Unix milliseconds.
-- +goose Up

-- One row for each run: its last sequence number, and a summary that is derived from its events.
CREATE TABLE runs (
    id      TEXT PRIMARY KEY,
    created BIGINT NOT NULL,
    seq     BIGINT NOT NULL,
    status  TEXT NOT NULL,
    summary TEXT NOT NULL
);
CREATE INDEX runs_by_age ON runs (created);
CREATE INDEX runs_by_status ON runs (status, created);

CREATE TABLE events (
    run     TEXT NOT NULL,
    seq     BIGINT NOT NULL,
    at      BIGINT NOT NULL,
    version INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);

-- One row for each call. Until its lease ends it counts as reserved, and after that as charged.
CREATE TABLE spend (
    id       TEXT PRIMARY KEY,
    run      TEXT NOT NULL,
    account  TEXT NOT NULL,
    scope    TEXT NOT NULL,
    engine   TEXT NOT NULL,
    at       BIGINT NOT NULL,
    reserved DOUBLE PRECISION NOT NULL,
    charged  DOUBLE PRECISION NOT NULL,
    lease    BIGINT NOT NULL
);
CREATE INDEX spend_by_account ON spend (account);
CREATE INDEX spend_by_age ON spend (at);
CREATE INDEX spend_in_flight ON spend (lease) WHERE lease > 0;

-- What outlives a run: each engine's circuit, and the rotation's credits.
CREATE TABLE memory (
    kind  TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);
