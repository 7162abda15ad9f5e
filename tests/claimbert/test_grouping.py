"""Clustering, and the rumours that the pipeline makes, with stand-ins for the models."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from claimbert import make_digest
from claimbert.analyst.digest import clustering
from claimbert.analyst.digest.clustering import average_linkage
from tests import stand_ins

BRIDGE = "The new harbour bridge cost the city 84 million pounds."
LEAD = "Tests found lead in tap water at 3 primary schools."


def points(seed, count=300):
    """Unit vectors, in loose clumps."""
    generator = np.random.default_rng(seed)
    centres = generator.normal(size=(20, 16))
    vectors = centres[generator.integers(20, size=count)] + 0.7 * generator.normal(size=(count, 16))
    return np.float32(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels)}


def cluster(vectors, threshold, *constraints):
    return average_linkage(vectors, np.ones(len(vectors), np.float32), threshold, *constraints)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.8])
def test_it_gives_scipys_clusters(monkeypatch, seed, threshold):
    monkeypatch.setattr(clustering, "_BLOCK", 64)
    vectors = points(seed)
    theirs = fcluster(linkage(vectors, "average", "cosine"), 1 - threshold, "distance")
    assert partition(cluster(vectors, threshold)) == partition(theirs)
    assert 1 < len(set(theirs)) < len(vectors)


@pytest.mark.parametrize("threshold", [0.75, 0.8])
def test_a_tight_group_around_one_point_does_too(threshold):
    generator = np.random.default_rng(0)
    noise = generator.normal(size=(300, 96)) * generator.uniform(0.1, 0.8, (300, 1))
    vectors = np.float32((1 + noise) / np.linalg.norm(1 + noise, axis=1, keepdims=True))
    theirs = fcluster(linkage(vectors, "average", "cosine"), 1 - threshold, "distance")
    assert partition(cluster(vectors, threshold)) == partition(theirs) and len(set(theirs)) > 1


def test_a_weight_stands_for_so_many_copies():
    vectors, copies = points(0), np.random.default_rng(0).integers(1, 9, 300)
    weighted = average_linkage(vectors, np.float32(copies), 0.4)
    copied = cluster(np.repeat(vectors, copies, axis=0), 0.4)
    assert partition(np.repeat(weighted, copies)) == partition(copied)
    assert partition(weighted) != partition(cluster(vectors, 0.4))


def test_kinds_that_may_not_join_never_do():
    vectors, kinds = points(1), np.random.default_rng(1).choice(3, 300, p=[0.8, 0.1, 0.1])
    may_join = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 1]], bool)

    def mixed(labels):
        return sum({1, 2} <= {kinds[at] for at in group} for group in partition(labels))

    assert mixed(cluster(vectors, 0.4)) > 3 and mixed(cluster(vectors, 0.4, kinds, may_join)) == 0


@pytest.fixture
def digest(e5_folder, monkeypatch):
    stand_ins.use(monkeypatch)

    def run(*texts, columns=None, **options):
        rows = [{"id": f"p{n}", "text": text} | (columns or {}) for n, text in enumerate(texts)]
        return make_digest(rows, **options)

    return run


def test_an_entry_holds_its_wordings_and_counts_denials_and_other_figures_apart(digest):
    denial = BRIDGE.replace("bridge", "bridge did not")
    question = "The new harbour bridge cost the city how many million pounds?"
    other = BRIDGE.replace("84", "120")
    texts = [*[denial] * 4, BRIDGE, BRIDGE, f"So: {BRIDGE}", question, other, f"Wow {other}"]
    [entry] = digest(*texts)["claims"]
    assert (entry["text"], entry["count"], entry["total"]) == (BRIDGE, 4, 10)
    assert sorted(entry["ids"]) == ["p4", "p5", "p6", "p7"]
    assert [(each["relation"], sorted(each["ids"])) for each in entry["related"]] == [
        ("conflict", ["p0", "p1", "p2", "p3"]),
        ("related", ["p8", "p9"]),
    ]


def test_a_denial_heads_an_entry_only_if_no_post_asserts_it(digest):
    denial = BRIDGE.replace("bridge", "bridge did not")
    [entry] = digest(denial, denial)["claims"]
    assert (entry["text"], entry["count"], entry["related"]) == (denial, 2, [])


def test_spread_lifts_a_claim_and_never_what_makes_none(digest):
    prayers = [f"Praying for the whole town tonight {word}" for word in "abcdefg"] * 50
    claims = digest(*prayers, BRIDGE, *[LEAD] * 5)["claims"]
    assert [each["text"] for each in claims] == [LEAD, BRIDGE]
    assert [each["text"] for each in digest(LEAD, BRIDGE)["claims"]] == [BRIDGE, LEAD]


def test_a_document_or_a_speech_gives_several_entries_and_a_forwarded_message_one(digest):
    short = f"{BRIDGE} {LEAD}"
    long = f"{BRIDGE} {'Please pass this on to all. ' * 15}{LEAD}"
    assert [each["text"] for each in digest(short)["claims"]] == [short]
    assert [each["text"] for each in digest(long)["claims"]] == [BRIDGE, LEAD]
    assert len(digest(short, short, columns={"speaker": "AMY"})["claims"]) == 2
    [entry] = digest(long, long, long)["claims"]
    assert entry["total"] == 3


def test_every_check_that_posts_repeat_is_listed_wherever_they_rank(digest):
    denied = "Our old ferry did not sell for 2 million euros."
    checks = [
        {"claim": text, "our notes": "ask Ina"} for text in (LEAD, BRIDGE, "Owls bark 9 times.")
    ]
    checks.append({"claim": denied.replace("did not ", ""), "our notes": ""})
    document = digest(
        *[BRIDGE] * 9, LEAD, LEAD, denied, top=1, checked=checks, columns={"date": "2026-03-01"}
    )
    assert [each["checked"]["text"] for each in document["claims"]] == [BRIDGE]
    bridge, lead = document["circulating"]
    assert (bridge["count"], lead["text"], lead["ids"]) == (9, LEAD, ["p10", "p9"])
    assert lead["first_seen"] == lead["last_seen"] == "2026-03-01 00:00"
    assert "ask Ina" not in str(document)


@pytest.mark.parametrize(
    "post, check, relation, is_denial",
    [
        ("bridge", "bridge", "same", False),
        ("bridge", "bridge did not", "same", True),
        ("bridge did not", "bridge", "conflict", False),
        ("bridge did not", "bridge did not", "same", True),
    ],
)
def test_a_check_that_is_worded_as_a_denial_is_about_the_rumour(
    digest, post, check, relation, is_denial
):
    checks = [{"claim": BRIDGE.replace("bridge", check)}]
    [entry] = digest(BRIDGE.replace("bridge", post), checked=checks)["claims"]
    assert (entry["checked"]["relation"], entry["checked"]["is_denial"]) == (relation, is_denial)
