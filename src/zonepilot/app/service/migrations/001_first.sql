-- Times are text in ISO 8601 on the site's clock, with its UTC offset if it has one. Blobs are under zlib.

-- JSON by name: the operators' instructions, a simulation's position, and the saving so far.
CREATE TABLE documents (name TEXT PRIMARY KEY, content TEXT NOT NULL);

-- Each version of the settings that steps were taken under. `header` is as in a run's run.json, and `files`
-- has the text of the small files that the settings name.
CREATE TABLE configs (id INTEGER PRIMARY KEY, header TEXT NOT NULL, files TEXT NOT NULL);

-- `figures` is the JSON from which a saving is estimated. `cost` includes `demand_cost`.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    config INTEGER NOT NULL REFERENCES configs,
    day TEXT NOT NULL,
    start TEXT NOT NULL,
    energy_kwh REAL,
    electric_kw REAL,
    cost REAL,
    demand_cost REAL,
    figures TEXT NOT NULL
);
CREATE INDEX steps_by_day ON steps (day, config, energy_kwh, electric_kw, cost, demand_cost);

-- Lines of a run's steps.jsonl, plans.jsonl and commands.jsonl. A step that was cut off leaves a command.
CREATE TABLE step_lines (step INTEGER PRIMARY KEY REFERENCES steps, line BLOB NOT NULL);
CREATE TABLE plans (step INTEGER PRIMARY KEY, line BLOB NOT NULL);
CREATE TABLE commands (step INTEGER NOT NULL, line BLOB NOT NULL);
CREATE INDEX commands_by_step ON commands (step);

-- For charts: at each step's end, six little-endian 16-bit numbers a zone. They are not compressed.
CREATE TABLE samples (step INTEGER PRIMARY KEY REFERENCES steps, time TEXT NOT NULL, zones BLOB NOT NULL);

-- What had been learnt once this step was observed, as in a run's learnt.npz.
CREATE TABLE checkpoint (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    step INTEGER NOT NULL,
    shape TEXT NOT NULL,
    charges TEXT NOT NULL,
    learnt BLOB NOT NULL
);

-- Lines of a run's notes.jsonl and calls.jsonl.
CREATE TABLE journal (id INTEGER PRIMARY KEY, time TEXT NOT NULL, entry TEXT NOT NULL);
CREATE TABLE calls (id INTEGER PRIMARY KEY, time TEXT NOT NULL, entry TEXT NOT NULL);

-- `arrival` is the note as its reader takes it, with the date that it first had. `entry` is its reading.
-- `closed` says that it was rejected or withdrawn. `follows` is the note that it corrects or answers.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    author TEXT NOT NULL,
    arrival TEXT NOT NULL,
    follows INTEGER REFERENCES notes,
    entry INTEGER REFERENCES journal,
    estimate TEXT,
    closed TEXT
);
CREATE INDEX notes_by_earlier ON notes (follows);
CREATE INDEX notes_by_entry ON notes (entry);

-- The note that each numbered item of the journal came from.
CREATE TABLE facts (number INTEGER PRIMARY KEY, note INTEGER NOT NULL REFERENCES notes);

-- An occupant's vote or comment, and the move of the band that it caused, if any.
CREATE TABLE feedback (
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    zone TEXT NOT NULL,
    vote TEXT,
    text TEXT NOT NULL,
    offset_k REAL,
    start TEXT,
    until TEXT
);
CREATE INDEX feedback_moves ON feedback (start) WHERE start IS NOT NULL;

CREATE TABLE alarms (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    source TEXT NOT NULL,
    text TEXT NOT NULL,
    raised TEXT NOT NULL,
    cleared TEXT,
    acknowledged_by TEXT
);

-- Only a key's SHA-256 is kept. `expires` is a timestamp, and a key that is `once` is traded for another.
CREATE TABLE keys (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('operator', 'viewer', 'occupant')),
    zone TEXT,
    expires REAL,
    once INTEGER NOT NULL DEFAULT 0,
    revoked INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE log (id INTEGER PRIMARY KEY, time TEXT NOT NULL, author TEXT NOT NULL, text TEXT NOT NULL);
