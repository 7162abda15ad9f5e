"""The digest's two levels, with a comparer that answers as it is told."""

import numpy as np

from claimbert.digest.finding import Place, Sentence
from claimbert.digest.grouping import Grouper, newsworthiness
from claimbert.digest.posts import Post
from claimbert.models.detector import Prediction


class Told:
    """Texts from a cosine of 0.9 up are the same claim, unless one starts with "not"."""

    def __init__(self, head):
        self._thresholds, self._head = {"related": 0.2}, head

    def _judge(self, pairs, cosines):
        labels = (
            "conflict"
            if a.startswith("not") != b.startswith("not")
            else "same"
            if cosine > 0.9
            else "different"
            for (a, b), cosine in zip(pairs, cosines, strict=True)
        )
        return [Prediction(label, {"same": float(label == "same")}) for label in labels]


def post(text="", speaker=None):
    return Post("1", text, None, 1, 0, None, None, speaker, None)


def entries(*claims, top=20, posts=1000, head=None, routine=0):
    """Each claim is its text, its vector's angle, its worthiness and maybe its post."""
    sentences = [
        Sentence(text, [Place(own[0] if own else post(), 0, 0)], worthiness, routine)
        for text, _, worthiness, *own in claims
    ]
    angles = np.radians([claim[1] for claim in claims])
    vectors = np.stack([np.cos(angles), np.sin(angles)], 1)
    grouper = Grouper(sentences, vectors, Told(head), posts, {})

    def texts(claim):
        return " ".join(sorted(each.plain for each in claim.wordings))

    found = [(texts(e), *((r, texts(c)) for r, c in e.related)) for e in grouper.entries(top)]
    return found, grouper.count_claims()


def test_groups_do_not_chain_and_a_near_claim_goes_under_the_entry():
    found, count = entries(("a", 0, 0.9), ("b", 20, 0.5), ("c", 40, 0.4), ("d", 120, 0.3))
    assert found == [("a b", ("related", "c")), ("d",)] and count == 3


def test_a_conflict_is_shown_with_its_own_count_however_low_it_ranks():
    claims = [("a", 0, 0.9), ("x", 120, 0.8), ("not a", 30, 0.2), ("not b", 32, 0.2)]
    assert entries(*claims, top=1) == ([("a", ("conflict", "not a not b"))], 3)


def test_the_head_reorders_only_what_a_model_with_the_ready_labels_scored():
    claims, head = [("a", 0, 0.9), ("b", 90, 0.6)], np.array([1, -0.5, 0.5])
    assert entries(*claims, head=head, routine=0.1, top=1)[0] == [("b",)]
    assert entries(*claims, head=head, top=1)[0] == [("a",)]
    assert entries(*claims, routine=0.1, top=1)[0] == [("a",)]


def test_newsworthiness_is_bounded_and_least_without_a_vector():
    vectors, head = np.array([[1, 0], [0, 1], [-1, 0], [0, 0]]), np.array([1, 5, 0.5])
    weights = newsworthiness([Sentence("a", routine=0.1)], vectors, head)
    assert weights.tolist() == [2, 1.5, 0.25, 0.25]


def test_one_post_fills_one_entry_unless_it_is_speech_or_a_document():
    def count(shared, posts=1000):
        return len(entries(("a", 0, 0.9, shared), ("b", 90, 0.8, shared), posts=posts)[0])

    long = post("word " * 200)
    assert [count(post()), count(long), count(long, posts=3), count(post("", "AMY"))] == [
        1,
        1,
        2,
        2,
    ]


def test_every_sentence_is_listed_once():
    random = np.random.default_rng(0)
    claims = [
        ("not_" * (n % 3 == 0) + str(n), random.uniform(0, 360), random.uniform(0.2, 1))
        for n in range(60)
    ]
    found, count = entries(*claims, top=60)
    groups = [text for own, *under in found for text in (own, *(text for _, text in under))]
    assert sorted(" ".join(groups).split()) == sorted(text for text, _, _ in claims)
    assert count == len(groups) < 40
