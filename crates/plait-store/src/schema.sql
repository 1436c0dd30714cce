-- One row. Every write raises `generation`, which is how readers notice it.
CREATE TABLE state (
    generation INTEGER NOT NULL,
    next_row   INTEGER NOT NULL,
    dropped    INTEGER NOT NULL,
    settings   TEXT NOT NULL
) STRICT;

-- A document owns the passage rows from `first_row` on. Rows are never reused, and whatever
-- changes a document gives it new ones, so nothing derived from a row can go stale.
CREATE TABLE documents (
    first_row       INTEGER PRIMARY KEY,
    passages        INTEGER NOT NULL,
    tenant          TEXT NOT NULL,    -- empty for none
    id              TEXT NOT NULL,
    allow           TEXT NOT NULL,    -- the readers now; ["*"] in an open index
    source_allow    TEXT,             -- the readers as the source last gave them
    closed          INTEGER NOT NULL, -- the source is broken, so nobody reads it
    digest          BLOB NOT NULL,
    folder          INTEGER,          -- where a sync took it from,
    path            TEXT,             -- and which file there
    stamp           BLOB,             -- that file's state, if it is this document alone
    series          TEXT,
    effective_from  INTEGER,          -- microseconds since 1970
    effective_until INTEGER,
    title           TEXT,
    context         TEXT,
    requires        TEXT,
    metadata        TEXT,
    text            TEXT,             -- null if it is exactly its one passage
    checksum        INTEGER NOT NULL, -- see checksum.rs
    UNIQUE (tenant, id)
) STRICT;

CREATE INDEX documents_by_folder ON documents (folder) WHERE folder IS NOT NULL;
CREATE INDEX documents_with_set_readers ON documents (digest) WHERE allow != source_allow;

CREATE TABLE passages (
    row        INTEGER PRIMARY KEY,
    document   INTEGER NOT NULL, -- its document's first_row
    tag        INTEGER NOT NULL,
    start      INTEGER NOT NULL,
    end        INTEGER NOT NULL,
    first_line INTEGER NOT NULL,
    last_line  INTEGER NOT NULL,
    page       INTEGER,
    embedded   BLOB,             -- a hash of the text that the model read
    situated   BLOB,             -- a hash of what the situation was made from
    situation  TEXT,             -- a model-written context
    heading    TEXT NOT NULL,
    text       TEXT NOT NULL,
    vector     BLOB,             -- a unit vector times 32767, as little-endian i16
    checksum   INTEGER NOT NULL
) STRICT;

CREATE INDEX passages_by_embedded ON passages (embedded) WHERE embedded IS NOT NULL;
CREATE INDEX passages_by_situated ON passages (situated) WHERE situated IS NOT NULL;

-- The derived files that are current, and which of their rows still exist.
CREATE TABLE segments (
    first_row INTEGER PRIMARY KEY,
    slots     INTEGER NOT NULL,
    stamp     INTEGER NOT NULL,
    live      BLOB NOT NULL
) STRICT;

-- Which folder each id prefix came from.
CREATE TABLE folders (
    id     INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    prefix TEXT NOT NULL,
    path   TEXT NOT NULL,
    UNIQUE (tenant, prefix)
) STRICT;
