-- Format 2. Times are in UTC. A text that isn't valid Unicode, as when an export cut an emoji in
-- two, is stored as a BLOB of its UTF-8.

-- Facts: what the user added, and what they decided.

CREATE TABLE additions (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL CHECK (kind IN ('posts', 'checks', 'typed claim')),
  added_at TEXT, -- unknown for one that was made in format 1
  after_post INTEGER NOT NULL DEFAULT 0, -- the number of the last post before it
  last_moment TEXT, -- of its new posts. Null if it has none, or is pasted text.
  is_dated INTEGER NOT NULL DEFAULT 0,
  is_demo INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE files (
  addition INTEGER NOT NULL,
  name TEXT NOT NULL
);

CREATE TABLE posts (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  addition INTEGER NOT NULL, -- that brought it
  id TEXT NOT NULL,
  text TEXT NOT NULL,
  topic TEXT,
  source TEXT, -- its file's name
  copies INTEGER NOT NULL, -- 0 for a claim that the user typed
  reposts INTEGER NOT NULL,
  date TEXT,
  moment TEXT NOT NULL, -- its date, or else when it was added
  url TEXT,
  speaker TEXT,
  time TEXT, -- into the recording
  before TEXT NOT NULL, -- in speech, the neighbouring sentences
  after TEXT NOT NULL,
  export_id TEXT,
  channel_checksum TEXT,
  author_checksum TEXT,
  is_repost INTEGER NOT NULL,
  original_id TEXT,
  original_date TEXT -- blank if the export told of the original, but its date was unreadable
);
CREATE INDEX posts_by_moment ON posts (moment, copies);
CREATE INDEX posts_by_addition ON posts (addition);
CREATE TABLE holdings ( -- for a post that several additions hold, what each said of it
  post INTEGER,
  addition INTEGER,
  copies INTEGER NOT NULL,
  reposts INTEGER NOT NULL,
  source TEXT,
  topic TEXT,
  date TEXT,
  url TEXT,
  speaker TEXT,
  time TEXT,
  before TEXT NOT NULL,
  after TEXT NOT NULL,
  PRIMARY KEY (post, addition)
) WITHOUT ROWID;
CREATE TABLE post_keys ( -- by which another export's copy is known (claimbert/analyst/digest/identity.py)
  key INTEGER,
  post INTEGER,
  PRIMARY KEY (key, post)
) WITHOUT ROWID;

CREATE TABLE checks (
  number INTEGER PRIMARY KEY,
  addition INTEGER NOT NULL,
  id TEXT NOT NULL,
  text TEXT NOT NULL,
  verdict TEXT,
  title TEXT,
  publisher TEXT,
  date TEXT,
  url TEXT,
  row_in_format_1 TEXT -- JSON. That format kept every column of a list. It is never shown.
);

CREATE TABLE claims ( -- Number 7 has the key "c7". When rumours merge, several keys lead to one.
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  mark TEXT CHECK (mark IN ('keep', 'dismiss', 'follow')),
  note TEXT NOT NULL DEFAULT '',
  title TEXT NOT NULL DEFAULT '',
  marked_at TEXT,
  total_when_marked INTEGER, -- its number of posts then
  rumour INTEGER -- derived: its own number, or that of the claim that it merged into
);
CREATE INDEX claims_by_rumour ON claims (rumour);
CREATE INDEX marked_claims ON claims (marked_at) WHERE mark IS NOT NULL OR note != '' OR title != '';
CREATE TABLE anchors ( -- the words that a key stands for, whatever the models make of them
  claim INTEGER NOT NULL,
  post INTEGER NOT NULL,
  start INTEGER NOT NULL,
  end INTEGER NOT NULL
);
CREATE INDEX anchors_by_claim ON anchors (claim);

CREATE TABLE corrections ( -- `other` was merged into `claim`, or split from it. Either may be gone.
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL CHECK (kind IN ('merge', 'split')),
  claim INTEGER NOT NULL,
  other INTEGER NOT NULL
);
CREATE TABLE before_merging ( -- what the user had decided about each of the two, for an undoing
  correction INTEGER,
  claim INTEGER,
  mark TEXT,
  note TEXT NOT NULL,
  title TEXT NOT NULL,
  total_when_marked INTEGER,
  PRIMARY KEY (correction, claim)
) WITHOUT ROWID;
CREATE TABLE merged_places ( -- and where the words of each were
  correction INTEGER NOT NULL,
  claim INTEGER NOT NULL,
  post INTEGER NOT NULL,
  start INTEGER NOT NULL
);
CREATE TABLE rulings ( -- the user says that a wording is a denial, or is none
  spelling INTEGER PRIMARY KEY, -- as in `passages`
  denies INTEGER NOT NULL
);

CREATE TABLE models ( -- one row, once anything has been added
  rumour_model TEXT NOT NULL,
  claim_model TEXT,
  fingerprint TEXT -- of the weights that derived what follows; null if that is yet to be done
);

-- Derived from the facts by the models, and rebuilt when those change.

CREATE TABLE rumours (
  number INTEGER PRIMARY KEY, -- that of the claim whose key, mark and note it shows
  score REAL NOT NULL,
  is_listed INTEGER NOT NULL, -- it is worth checking, or it was when it was shown
  is_shown INTEGER NOT NULL, -- it was listed after a close reading, so it never leaves the list by itself
  is_settled INTEGER NOT NULL, -- it has been read closely since it last changed
  is_typed INTEGER NOT NULL,
  total INTEGER NOT NULL, -- its number of posts
  first_post INTEGER NOT NULL, -- the first to be added
  first_moment TEXT NOT NULL
);
CREATE INDEX rumours_by_score ON rumours (score DESC);
CREATE TABLE summaries (
  rumour INTEGER PRIMARY KEY,
  weight INTEGER NOT NULL, -- the number of its passages
  mean BLOB NOT NULL, -- of their vectors, in fp16
  brief TEXT -- JSON: for a big rumour, its entry with only the first posts and wordings
);
CREATE TABLE passages (
  number INTEGER PRIMARY KEY,
  spelling INTEGER NOT NULL, -- a hash. Two passages share one if the user parted their posts.
  rumour INTEGER NOT NULL,
  plain TEXT NOT NULL,
  words TEXT NOT NULL, -- what a search reads: the passage and its context, folded
  worthiness REAL NOT NULL,
  routine REAL NOT NULL,
  denial REAL NOT NULL,
  is_read_closely INTEGER NOT NULL,
  side TEXT NOT NULL,
  typicality REAL NOT NULL
);
CREATE INDEX passages_by_spelling ON passages (spelling);
CREATE INDEX passages_by_rumour ON passages (rumour);
CREATE TABLE vectors (
  passage INTEGER PRIMARY KEY,
  vector BLOB NOT NULL -- in fp16
);
CREATE TABLE places (
  post INTEGER,
  start INTEGER,
  passage INTEGER,
  end INTEGER NOT NULL,
  PRIMARY KEY (post, start, passage)
) WITHOUT ROWID;
CREATE INDEX places_by_passage ON places (passage, post, start, end);
CREATE TABLE matches (
  rumour INTEGER,
  check_number INTEGER,
  score REAL NOT NULL,
  relation TEXT NOT NULL,
  is_denial INTEGER NOT NULL,
  PRIMARY KEY (rumour, check_number)
) WITHOUT ROWID;
