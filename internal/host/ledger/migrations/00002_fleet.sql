-- +goose Up

-- One row for each process that holds a run or serves the queue. It is taken for dead once its lease has ended.
CREATE TABLE processes (
    id     TEXT PRIMARY KEY,
    lease  BIGINT NOT NULL,
    worker TEXT NOT NULL
);
ALTER TABLE runs ADD COLUMN owner TEXT NOT NULL DEFAULT '';

-- The tables below are filled only where machines share the ledger.

CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    at     BIGINT NOT NULL,
    parts  BIGINT NOT NULL
);
CREATE TABLE blob_parts (
    digest TEXT NOT NULL,
    n      BIGINT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (digest, n)
);

-- A tree travels as the blob of a git bundle, which lacks what its base holds.
CREATE TABLE bundles (
    tree   TEXT PRIMARY KEY,
    base   TEXT NOT NULL,
    digest TEXT NOT NULL
);
CREATE TABLE kept (
    run  TEXT NOT NULL,
    tree TEXT NOT NULL,
    at   BIGINT NOT NULL,
    PRIMARY KEY (run, tree)
);
