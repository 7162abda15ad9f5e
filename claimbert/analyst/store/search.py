"""Find rumours by their words, or by a vector that gives a meaning."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from claimbert.analyst.digest.records import Decided
from claimbert.analyst.digest.settings import Settings
from claimbert.analyst.store.database import Database, from_cell
from claimbert.output.spellings import folded, holds, terms_in

_LINK_OR_ID = re.compile(r"\S+\.\S+/\S+|\d{7,}")


def by_words(database: Database, search: str, decisions: Mapping[int, Decided]) -> Counter[int]:
    """For each rumour, the number of its wordings, checks and notes with the words or the link."""
    terms = terms_in(search) or [search]
    holds_all = " AND ".join(["instr(words, ?)"] * len(terms))
    rows = database.rows(f"SELECT rumour, words FROM passages WHERE {holds_all}", *terms)
    figures = [term for term in terms if term[0].isdigit()]
    found = Counter(n for n, words in rows if all(holds(words, each) for each in figures))

    texts = [(number, f"{each.title} {each.note}") for number, each in decisions.items()]
    query = "SELECT rumour, text, verdict, title FROM matches JOIN checks ON number = check_number"
    for number, *parts in database.rows(query):
        texts.append((number, " ".join(from_cell(part) for part in parts if part)))
    found.update(n for n, text in texts if all(holds(folded(text), term) for term in terms))

    if _LINK_OR_ID.fullmatch(search := search.strip()):
        link = re.sub(r"^https?://(www\.)?|\?(utm_|s=|t=).*", "", search)  # as it was shared
        query = """SELECT rumour FROM posts CROSS JOIN places ON post = posts.number
            CROSS JOIN passages ON passages.number = passage
            WHERE id = ?1 OR substr(url, -length(?2)) = ?2"""
        found.update(database.column(query, search, link))
    return found


def by_meaning(database: Database, meaning: NDArray[np.float32], least: float) -> list[int]:
    """Among the best rumours and the marked ones, those with such a cosine, the nearest first."""
    query = """SELECT rumour, mean FROM summaries WHERE rumour IN (
        SELECT number FROM claims WHERE mark IS NOT NULL OR note != '' OR title != ''
        UNION SELECT * FROM (SELECT number FROM rumours ORDER BY score DESC LIMIT ?)
    )"""
    rows = database.rows(query, Settings.most_known)
    means = np.frombuffer(b"".join(row[1] for row in rows), "<f2").reshape(-1, len(meaning))
    means = means.astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", means, means)) * np.linalg.norm(meaning)
    cosines = means @ meaning / lengths
    near = np.flatnonzero(cosines >= least)
    return [rows[at][0] for at in near[np.argsort(-cosines[near], kind="stable")]]


def meaning_of(database: Database, rumour: int) -> NDArray[np.float32]:
    mean = database.cell("SELECT mean FROM summaries WHERE rumour = ?", rumour)
    return np.frombuffer(mean, "<f2").astype(np.float32)
