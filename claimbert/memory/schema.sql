-- Format 1. An addition writes its rows in many short transactions, so that marks never wait for
-- long. Nothing refers to those rows until a last one sets `is_finished`, and so fills `claims`.
-- Users' text is kept in JSON, which can also hold the half of an emoji that an export cut in two.
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
PRAGMA application_id = 0x636c6d62; -- "clmb"
PRAGMA user_version = 1;

CREATE TABLE IF NOT EXISTS additions (
  number INTEGER PRIMARY KEY,
  is_finished INTEGER NOT NULL DEFAULT 0,
  models TEXT, -- JSON: their names, and the checksums of their weights
  files TEXT, -- JSON: their names
  days TEXT, -- JSON: the number of new posts on each day
  ended TEXT, -- the last moment of its posts; null for text that was typed or pasted
  is_dated INTEGER
);
CREATE VIEW IF NOT EXISTS finished AS SELECT * FROM additions WHERE is_finished;

CREATE TABLE IF NOT EXISTS posts (
  number INTEGER PRIMARY KEY,
  addition INTEGER REFERENCES additions ON DELETE CASCADE,
  moment TEXT, -- its date or else when it was added, in UTC
  post TEXT -- JSON
);
CREATE TABLE IF NOT EXISTS post_keys ( -- hashes by which another export's copy of a post is known
  key INTEGER,
  post INTEGER,
  addition INTEGER REFERENCES additions ON DELETE CASCADE,
  PRIMARY KEY (key, post)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS sentences ( -- a claim's first is its headline
  key INTEGER UNIQUE, -- a hash of its text
  addition INTEGER REFERENCES additions ON DELETE CASCADE,
  claim INTEGER,
  plain TEXT, -- JSON
  worthiness REAL,
  routine REAL,
  fragment REAL
);
CREATE INDEX IF NOT EXISTS sentences_by_claim ON sentences (claim);
CREATE TABLE IF NOT EXISTS words ( -- what a search reads: a sentence and its context, in lower case
  claim INTEGER,
  addition INTEGER REFERENCES additions ON DELETE CASCADE,
  words TEXT
);
CREATE TABLE IF NOT EXISTS places (
  sentence INTEGER,
  post INTEGER,
  start INTEGER,
  end INTEGER,
  addition INTEGER REFERENCES additions ON DELETE CASCADE,
  claim INTEGER,
  moment TEXT,
  copies INTEGER,
  PRIMARY KEY (claim, sentence, post, start)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS places_by_moment ON places (moment, addition, copies);

CREATE TABLE IF NOT EXISTS claims (
  number INTEGER PRIMARY KEY,
  key TEXT AS ('c' || number),
  addition INTEGER REFERENCES additions ON DELETE CASCADE, -- that wrote its present entry
  first TEXT, -- the moment of its first post
  score REAL,
  mark TEXT CHECK (mark IN ('keep', 'dismiss', 'follow')),
  marked TEXT, -- when
  note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX IF NOT EXISTS best ON claims (score DESC, mark, first);
CREATE INDEX IF NOT EXISTS marked ON claims (mark) WHERE mark IS NOT NULL;
CREATE TABLE IF NOT EXISTS entries (
  claim INTEGER,
  addition INTEGER REFERENCES additions ON DELETE CASCADE,
  first TEXT,
  score REAL,
  brief TEXT, -- JSON: the digest's entry, with only its first posts and wordings
  whole TEXT, -- JSON; null if `brief` is whole
  PRIMARY KEY (claim, addition)
);
CREATE INDEX IF NOT EXISTS entries_by_addition ON entries (addition, claim, first, score);
CREATE TRIGGER IF NOT EXISTS publish AFTER UPDATE OF is_finished ON additions BEGIN
  INSERT INTO claims (number, addition, first, score)
  SELECT claim, addition, first, score FROM entries WHERE addition = new.number
  ON CONFLICT DO UPDATE
  SET addition = excluded.addition, first = excluded.first, score = excluded.score;
END;
CREATE TABLE IF NOT EXISTS vectors ( -- of each claim's headline, in fp16
  claim INTEGER PRIMARY KEY,
  addition INTEGER REFERENCES additions ON DELETE CASCADE,
  vector BLOB
);
CREATE TABLE IF NOT EXISTS relations ( -- each stands twice, once from either side
  claim INTEGER,
  other INTEGER,
  addition INTEGER REFERENCES additions ON DELETE CASCADE,
  relation TEXT, -- conflict, related, or reworded: related, and likely the same claim
  PRIMARY KEY (claim, other)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS checks (name TEXT PRIMARY KEY, checks TEXT); -- lists of them, in JSON
CREATE TABLE IF NOT EXISTS leads (claim INTEGER PRIMARY KEY, lead TEXT); -- JSON: a check, or null
CREATE TRIGGER IF NOT EXISTS match_again AFTER INSERT ON checks BEGIN DELETE FROM leads; END;
CREATE TRIGGER IF NOT EXISTS drop_demo AFTER DELETE ON additions WHEN old.files = '["demo.jsonl"]'
BEGIN
  DELETE FROM checks WHERE name = 'demo checks.jsonl';
  DELETE FROM leads;
END;
COMMIT;
