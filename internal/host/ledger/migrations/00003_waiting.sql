-- +goose Up

-- One row for each call that waits for an engine. Until its lease ends it goes before later ones.
CREATE TABLE waiting (
    id     TEXT PRIMARY KEY,
    engine TEXT NOT NULL,
    at     BIGINT NOT NULL,
    lease  BIGINT NOT NULL
);
