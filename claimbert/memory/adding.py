"""Add posts to a store, all of them or none. Only what is new is scored."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from filelock import FileLock

from claimbert.digest.building import entry, first_guess
from claimbert.digest.finding import Place, Sentence, claims_among, distinct_sentences
from claimbert.digest.grouping import Claim, newsworthiness
from claimbert.digest.matching import Matcher
from claimbert.digest.posts import Post, PostRow, find_originals, merge, web_address
from claimbert.memory.copies import Files, as_stored, from_stored, hashed, is_copy, with_keys
from claimbert.memory.linking import Linker, as_vectors
from claimbert.memory.listing import View, ranking
from claimbert.memory.models import Models, record_for
from claimbert.memory.store import Store
from claimbert.models.comparer import spelling
from claimbert.models.text import chunks, plain
from claimbert.output.terminal import Steps, bar
from claimbert.predicting.rows import Job
from data.records import Row

TYPED = "typed"  # the id of a claim of the user's own, which is stored as a post of 0 copies
PASTED = "pasted text.txt"  # a file of this name joins the present period, and begins none
BRIEF = 20  # posts and wordings in a claim's brief entry
MATCHED = 200  # the best claims of a view, which are compared with the fact-checks


@contextlib.contextmanager
def adding(
    store: Store, job: Job, steps: Steps = bar, rescore: bool = False, foreign: float = 0
) -> Iterator[Any]:
    """Wait for any other program that is adding to the store, and undo one that was stopped."""
    path = store.path.resolve()
    with FileLock(path.with_name(f".{path.name}.lock")):
        store.run("drop_unfinished")
        models = Models(record_for(store, job, rescore, foreign), job)
        if rescore:
            Addition(store, models, steps).rescore()
        yield Addition(store, models, steps)
        checks = [row for (rows,) in store.run("checks") for row in json.loads(rows)]
        views = [View(day=day) for day in ("latest", "all") if checks]
        best = [row["number"] for view in views for row in ranking(store, view, MATCHED)]
        if checks and (unmatched := store.run("unmatched", json.dumps(best))):
            matcher = Matcher(checks, job.device, models.language)
            for part in chunks(steps(unmatched, "matching"), 32):
                leads = matcher.leads([json.loads(row["brief"])["text"] for row in part])
                found = (json.dumps(lead and lead | {"url": web_address(lead)}) for lead in leads)
                store.write("add_leads", zip((row[0] for row in part), found, strict=True))


class Addition:
    def __init__(self, store: Store, models: Models, steps: Steps) -> None:
        self._store, self._models, self._steps = store, models, steps
        self._number = store.one("next_addition")
        self._now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
        self._posts: dict[Post, tuple[int, str]] = {}  # the new ones: each one's number and moment
        self._changed: dict[int, PostRow] = {}  # stored ones, which now have more reposts

    def posts(self, files: Files) -> int:
        """Returns the number of new posts."""
        dates = [row.post.date for _, rows in files for row in rows if row.post.date]
        added = [(name, self._sort_out(rows, max(dates, default="9"))) for name, rows in files]
        find_originals([row for _, rows in added for row in rows])
        if self._posts or self._changed:
            touched = self._place(distinct_sentences(list(self._posts)))
            for sentence in distinct_sentences([row.post for row in self._changed.values()]):
                touched.add(self._store.one("claim_of", _key(sentence)))
            moments = [moment for _, moment in self._posts.values()]
            names = [name for name, rows in added if rows]
            ended = None if names == [PASTED] else max(moments, default=None)
            self._finish(touched, names, Counter(m[:10] for m in moments), ended, bool(dates))
        return len(self._posts)

    def claim(self, text: str) -> str:
        """Follow a claim that the user typed, or a stored one that it repeats. Returns its key."""
        post = Post(TYPED, text, None, 0, 0, None, None, None, None)
        self._add_posts([PostRow(post, None, None, None, None, False)], self._now)
        [claim] = self._place([Sentence(plain(text), [Place(post, 0, len(text))])], typed=True)
        self._finish({claim})
        self._store.run("mark", "follow", None, key := f"c{claim}")
        return key

    def drop_demo(self) -> None:
        """Empty a store that holds no file but the demo's."""
        self._store.run("drop_demo")

    def checks(self, lists: dict[str, list[Row]]) -> None:
        """Each replaces any other list of its name."""
        self._store.write("add_checks", [(n, json.dumps(lists[n], default=str)) for n in lists])

    def rescore(self) -> None:
        """Claims keep their keys, marks and wordings, and gain any that the old models missed."""
        store = self._store
        store.execute("BEGIN IMMEDIATE")
        store.run("begin_addition", self._number)
        texts = [json.loads(row["plain"]) for row in store.run("headlines")]
        vectors = self._models.comparer._embed(self._steps(texts, "comparing")).astype("<f2")
        store.write("add_vectors", enumerate(vectors, start=1), self._number)
        self._posts = {from_stored(post).post: (n, at) for n, at, post in store.run("all_posts")}
        found = self._place(distinct_sentences(list(self._posts)), again=True)
        self._finish({*range(1, len(texts) + 1), *found})

    def _sort_out(self, rows: list[PostRow], undated: str) -> list[PostRow]:
        """Store those of a file's rows that are new, and take note of what the others add."""
        store, new, keys, last = self._store, [], [], self._store.one("last_post")
        for row, own, sought in with_keys(rows):
            for number, text in (one for key in sought for one in store.run("posts_by_key", key)):
                if is_copy(row, stored := self._changed.get(number) or from_stored(text)):
                    merge(stored.post, row.post)
                    self._changed |= {number: stored} if as_stored(stored) != text else {}
                    break
            else:
                new.append(row)
                number = last + len(new)
            keys += [(key, number) for key in own]
        if new or self._changed:
            self._add_posts(new, undated)
            store.write("add_post_keys", sorted(keys), self._number)
        return new

    def _add_posts(self, rows: list[PostRow], undated: str) -> None:
        self._store.run("begin_addition", self._number)
        for number, row in enumerate(rows, start=self._store.one("last_post") + 1):
            self._posts[row.post] = number, min(row.post.date or undated, self._now)
        stored = ((*self._posts[row.post], as_stored(row)) for row in rows)
        self._store.write("add_posts", stored, self._number)

    def _place(
        self, sentences: list[Sentence], typed: bool = False, again: bool = False
    ) -> set[Any]:
        """Give each sentence that makes a claim its claim, and return those claims."""
        store, addition = self._store, self._number
        known = {s: claim for s in sentences if (claim := store.one("claim_of", _key(s)))}
        unscored = [each for each in sentences if again or each not in known]
        found = claims_among(unscored, self._models.scorer, self._steps)
        new = [each for each in (unscored if typed else found) if each not in known]
        linker = Linker(store, self._models.comparer)
        linker.place(sorted(new, key=first_guess, reverse=True), len(self._posts), self._steps)
        links = ((linker.claims.get(sentence), *rest) for sentence, *rest in linker.links)
        store.write("add_relations", links, addition)
        store.write("add_vectors", linker.vectors.items(), addition)
        store.write("add_words", ((n, _words(s)) for s, n in linker.claims.items()), addition)
        claims = linker.claims | known
        scored = (
            (_key(s), claims[s], json.dumps(s.plain), s.worthiness, s.routine, s.fragment)
            for s in (claims if again else linker.claims)
        )
        store.write("add_sentences", scored, addition)
        places = (
            (claim, _key(sentence), *self._posts[post], start, end, post.copies)
            for sentence, claim in claims.items()
            for post, start, end in sentence.places
        )
        store.write("add_places", places, addition)
        return set(claims.values())

    def _finish(self, touched: set[Any], *about: Any) -> None:
        """Write the claims' entries anew, and then let readers see everything at once."""
        store, numbers = self._store, sorted(touched - {None})
        store.write("add_entries", map(self._entry, self._steps(numbers, "saving")), self._number)
        files, days, *period = about or ([], {}, None, False)
        store.write("update_posts", [(as_stored(row), n) for n, row in self._changed.items()])
        store.run("finish_addition", self._models.record, *map(json.dumps, (files, days)), *period)
        store.commit()
        store.write("drop_old_entries", zip(numbers), self._number)

    def _entry(self, number: int) -> tuple[int, str, str, str]:
        rows, sentences, moments = dict[int, PostRow](), dict[str, Sentence](), dict[int, str]()
        for text, *chances, at, post, start, end, moment in self._store.run("places_of", number):
            rows[at] = rows.get(at) or self._changed.get(at) or from_stored(post)
            sentence = sentences.setdefault(text, Sentence(json.loads(text), [], *chances))
            sentence.places.append(Place(rows[at].post, start, end))
            moments[at] = moment
        find_originals(list(rows.values()))
        wordings, vector = list(sentences.values()), self._store.one("vectors", f"[{number}]")
        [weight] = newsworthiness(wordings, as_vectors([vector]), self._models.comparer._head)
        whole, hours = entry(Claim(number, wordings, float(weight))), Counter[str]()
        for at, moment in moments.items():
            hours[moment[:13]] += rows[at].post.copies
        whole["ids"] = [each for each in whole["ids"] if each != TYPED]
        whole["posts"] = [each for each in whole["posts"] if each["id"] != TYPED]
        whole["timeline"] = dict(sorted((+hours).items()))
        brief = whole | {name: whole[name][:BRIEF] for name in ("posts", "wordings", "ids")}
        return number, min(moments.values()), json.dumps(brief), json.dumps(whole)


def _key(sentence: Sentence) -> int:
    return hashed(spelling(sentence.plain))


def _words(sentence: Sentence) -> str:
    post, start, end = sentence.places[0]
    words = f"{sentence.plain}\n{post.text[max(0, start - 200) : end + 200]}"
    return words.casefold().encode(errors="replace").decode()
