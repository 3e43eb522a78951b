-- These are the tables of format 1. `Store` adds a last column, `checksum`, to each, which makes format 2.

CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
);

-- One row for each network trained. Equivalent trees share a seed, and so a row.
CREATE TABLE evaluations (
    seed INTEGER PRIMARY KEY,
    fitness REAL NOT NULL,
    weights INTEGER NOT NULL,
    failure TEXT,
    score REAL,
    loss REAL
);

CREATE TABLE individuals (
    id INTEGER PRIMARY KEY,
    generation INTEGER NOT NULL,
    tree TEXT NOT NULL,
    seed INTEGER NOT NULL REFERENCES evaluations,
    operator TEXT NOT NULL,
    parent INTEGER REFERENCES individuals,
    donor INTEGER REFERENCES individuals,
    position INTEGER
);

CREATE TABLE generations (
    number INTEGER PRIMARY KEY,
    best_id INTEGER REFERENCES individuals,
    best REAL,
    mean REAL,
    size REAL NOT NULL,
    weights REAL,
    failures INTEGER NOT NULL,
    evaluations INTEGER NOT NULL,
    seconds REAL NOT NULL,
    pace REAL NOT NULL,
    usage TEXT NOT NULL,  -- JSON: how often each production occurs
    population TEXT NOT NULL  -- JSON: ids
);

-- The lasting memory of each network that has been the best so far.
CREATE TABLE states (
    seed INTEGER NOT NULL REFERENCES evaluations,
    name TEXT NOT NULL,
    dtype TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (seed, name)
);

-- The lasting memory of the model that the fact "model" describes.
CREATE TABLE model (
    name TEXT PRIMARY KEY,
    dtype TEXT NOT NULL,
    data BLOB NOT NULL
);
