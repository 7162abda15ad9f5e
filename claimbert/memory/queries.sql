-- The statements that `Store` runs, by name.

-- name: format
SELECT application_id = 0x636c6d62, user_version, (SELECT count(*) FROM sqlite_master)
FROM pragma_application_id, pragma_user_version;

-- name: models
SELECT models FROM finished ORDER BY number DESC LIMIT 1;

-- name: drop_unfinished
DELETE FROM additions WHERE NOT is_finished;

-- name: begin_addition
INSERT OR IGNORE INTO additions (number) VALUES (?);

-- name: next_addition
SELECT coalesce(max(number), 0) + 1 FROM additions;

-- name: finish_addition
UPDATE additions SET is_finished = 1, models = ?, files = ?, days = ?, ended = ?, is_dated = ?
WHERE NOT is_finished;

-- name: drop_demo
DELETE FROM additions WHERE (SELECT group_concat(value) FROM finished, json_each(files)) = 'demo.jsonl';

-- name: last_post
SELECT coalesce(max(number), 0) FROM posts;

-- name: posts_by_key
SELECT number, posts.post FROM post_keys JOIN posts ON number = post_keys.post WHERE key = ?;

-- name: all_posts
SELECT number, moment, post FROM posts;

-- name: add_posts
INSERT INTO posts (addition, number, moment, post) VALUES (?, ?, ?, ?);

-- name: update_posts
UPDATE posts SET post = ? WHERE number = ?;

-- name: add_post_keys
INSERT OR IGNORE INTO post_keys (addition, key, post) VALUES (?, ?, ?);

-- name: claim_of
SELECT claim FROM sentences WHERE key = ?;

-- name: add_sentences
INSERT INTO sentences (addition, key, claim, plain, worthiness, routine, fragment)
VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (key) DO UPDATE SET
  worthiness = excluded.worthiness, routine = excluded.routine, fragment = excluded.fragment;

-- name: add_words
INSERT INTO words (addition, claim, words) VALUES (?, ?, ?);

-- name: add_places
INSERT OR IGNORE INTO places (addition, claim, sentence, post, moment, start, end, copies)
VALUES (?, ?, ?, ?, ?, ?, ?, ?);

-- name: places_of
SELECT plain, worthiness, routine, fragment, posts.number, posts.post, start, end, places.moment
FROM places JOIN sentences ON key = sentence JOIN posts ON posts.number = places.post
WHERE places.claim = ? ORDER BY sentences.rowid, posts.number;

-- name: headlines
SELECT number, (SELECT plain FROM sentences WHERE claim = number ORDER BY rowid LIMIT 1) AS plain,
  mark IS NOT NULL AS is_marked, vector
FROM claims JOIN vectors ON claim = number ORDER BY number;

-- name: add_vectors
INSERT OR REPLACE INTO vectors (addition, claim, vector) VALUES (?, ?, ?);

-- name: add_relations
INSERT OR IGNORE INTO relations (addition, claim, other, relation)
SELECT ?1, column1, column2, ?4 FROM (VALUES (?2, ?3), (?3, ?2))
WHERE ?4 IS NOT NULL AND min(?2, ?3) > 0 AND ?2 != ?3;

-- name: add_entries
INSERT INTO entries (addition, claim, first, score, brief, whole)
VALUES (?1, ?2, ?3, json_extract(?4, '$.score'), ?4, nullif(?5, ?4));

-- name: drop_old_entries
DELETE FROM entries WHERE addition < ? AND claim = ?;

-- name: mark
UPDATE claims SET mark = ?1, note = coalesce(?2, note), marked = strftime('%Y-%m-%d %H:%M:%f')
WHERE number = CAST(substr(?3, 2) AS INTEGER) AND key = ?3;

-- name: add_checks
INSERT OR REPLACE INTO checks VALUES (?, ?);

-- name: checks
SELECT checks FROM checks;

-- name: add_leads
INSERT OR REPLACE INTO leads VALUES (?, ?);

-- name: summary
WITH days AS (SELECT key, sum(value) AS posts FROM finished, json_each(days) GROUP BY key)
SELECT json_object(
  'posts', (SELECT coalesce(sum(posts), 0) FROM days),
  'found', (SELECT count(*) FROM claims),
  'files', (SELECT json_group_array(DISTINCT value) FROM finished, json_each(files)),
  'checked_against', (SELECT group_concat(name, ', ') FROM checks),
  'days', (SELECT json_group_object(key, posts) FROM days),
  'marks', (
    SELECT json_group_object(mark, claims)
    FROM (SELECT mark, count(*) AS claims FROM claims WHERE mark IS NOT NULL GROUP BY mark)
  )
);

-- name: period_ends
-- Exports that end on the same day make one period. Undated ones each make their own.
SELECT max(ended) FROM finished WHERE ended IS NOT NULL
GROUP BY iif(date(ended) IN (SELECT date(ended) FROM finished WHERE is_dated), date(ended), ended)
ORDER BY 1 DESC LIMIT 3;

-- name: ranking
-- The period runs from :start to :end, and the one before it from :previous to :start.
-- Each join is by a primary key: on other joins, SQLite's planner may choose to scan for each row.
WITH hidden AS MATERIALIZED (
  SELECT other FROM claims CROSS JOIN relations ON claim = number
  WHERE mark = 'dismiss' AND relation = 'reworded'
), searched AS MATERIALIZED (
  SELECT claim FROM (
    SELECT claim, words FROM words UNION ALL SELECT number, lower(note) FROM claims WHERE note != ''
  ) WHERE :q != '' AND {words}
), wanted AS NOT MATERIALIZED (
  SELECT number, first, score, mark FROM claims
  WHERE (:key IS NULL OR number = CAST(substr(:key, 2) AS INTEGER) AND 'c' || number = :key)
    AND (:q = '' OR number IN searched)
    AND CASE :mark
      WHEN 'any' THEN 1
      WHEN 'open' THEN iif(mark IS NULL, number NOT IN hidden, mark != 'dismiss')
      ELSE mark = :mark
    END
), recent AS MATERIALIZED (
  SELECT claim, sum(copies * (moment > :start)) AS now, sum(copies * (moment <= :start)) AS before
  FROM places INDEXED BY places_by_moment
  WHERE moment > :previous AND moment <= :end AND addition <= (SELECT max(number) FROM finished)
  GROUP BY claim HAVING now > 0
), counted AS MATERIALIZED ( -- `reworded`: the posts of any older claims that it rewords, or null
  SELECT wanted.*, now, before, (
    SELECT sum((
      SELECT total(copies) FROM places WHERE claim = other AND +moment > :previous AND +moment <= :start
    ))
    FROM relations CROSS JOIN claims AS older ON older.number = other
    WHERE relations.claim = recent.claim AND relation = 'reworded' AND older.first <= :start
  ) AS reworded
  FROM recent CROSS JOIN wanted ON number = claim
), judged AS (
  SELECT number, score, mark, 1 AS is_recent,
    CASE
      WHEN first > :start AND reworded IS NULL THEN 'new'
      WHEN now > before + coalesce(reworded, 0) THEN 'growing'
      ELSE 'seen'
    END AS status
  FROM counted
  UNION ALL
  SELECT * FROM (
    SELECT number, score, mark, 0, 'seen' FROM wanted
    WHERE :day IN ('latest', 'all') AND number NOT IN (SELECT claim FROM recent)
    ORDER BY score DESC LIMIT :most
  )
)
SELECT number, score, mark, status,
  :day != 'all' AND is_recent AND (status != 'seen' OR mark IS 'follow') AS leads
FROM judged ORDER BY leads DESC, score DESC, number LIMIT :most;

-- name: entry
-- With ?2, the brief one. It has no `checked` until it has been compared with the fact-checks.
SELECT json_remove(json_set(
  iif(?2 AND whole IS NOT NULL, json_set(brief, '$.is_cut', json('true')), coalesce(whole, brief)),
  '$.key', key, '$.mark', mark, '$.note', note, '$.checked', json(lead)
), iif(lead IS NULL, '$.checked', '$.nothing'))
FROM claims JOIN entries ON entries.claim = number AND entries.addition = claims.addition
  LEFT JOIN leads ON leads.claim = number
WHERE number = ?1;

-- name: related
-- Unless ?2 asks for all: every conflict, and the best 30 of the others but for the dismissed
-- and their rewordings.
WITH near AS (SELECT * FROM relations JOIN claims ON number = other WHERE claim = ?1)
SELECT other, iif(relation = 'conflict', relation, 'related') FROM near
WHERE relation = 'conflict' OR ?2 OR other IN (
  SELECT other FROM near WHERE relation != 'conflict' AND mark IS NOT 'dismiss'
    AND (mark IS NOT NULL OR NOT EXISTS (
      SELECT * FROM relations CROSS JOIN claims ON number = other
      WHERE claim = near.number AND relation = 'reworded' AND mark = 'dismiss'
    ))
  ORDER BY score DESC LIMIT 30
)
ORDER BY relation != 'conflict', score DESC;

-- name: vectors
SELECT vector FROM json_each(?) JOIN vectors ON claim = value ORDER BY json_each.key;

-- name: unmatched
SELECT number, brief
FROM claims JOIN entries ON claim = number AND entries.addition = claims.addition
WHERE (mark IN ('keep', 'follow') OR number IN (SELECT value FROM json_each(?)))
  AND number NOT IN (SELECT claim FROM leads);

-- name: marks
SELECT number, iif(mark = 'dismiss', -1, 1) FROM claims WHERE mark IS NOT NULL
ORDER BY marked DESC LIMIT 500;
