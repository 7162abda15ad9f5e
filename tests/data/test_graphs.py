import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data.graphs import ArgumentGraph, Link, Proposition, transitive_closure, without_implied


def pairs(links):
    return [(link.source, link.target) for link in links]


def test_support_carries_along_a_chain():
    closed = transitive_closure([Link(2, 3), Link(0, 1), Link(1, 2)])
    assert pairs(closed) == [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]


def test_an_implied_link_is_spelt_as_the_corpus_spells_support():
    assert Link(0, 2, "Supports") in transitive_closure(
        [Link(0, 1, "Supports"), Link(1, 2, "Supports")]
    )


@pytest.mark.parametrize("first", ["support", "attack"])
def test_an_attack_implies_nothing(first):
    links = [Link(0, 1, first), Link(1, 2, "attack"), Link(2, 3)]
    assert transitive_closure(links) == links


def test_an_attack_beside_a_chain_is_neither_replaced_nor_hidden():
    links = [Link(0, 1), Link(0, 2, "attack"), Link(1, 2)]
    assert transitive_closure(links) == links == without_implied(links)


def test_a_cycle_closes_without_links_to_self():
    closed = transitive_closure([Link(0, 1), Link(1, 2), Link(2, 0)])
    assert pairs(closed) == [(a, b) for a in range(3) for b in range(3) if a != b]


def test_of_two_links_that_imply_each_other_the_likelier_stays():
    links = [Link(0, 1), Link(1, 0), Link(0, 2, probability=0.9), Link(1, 2, probability=0.6)]
    assert without_implied(links) == links[:3]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_hiding_implied_links_loses_nothing_and_leaves_nothing_spare(ends):
    links = [Link(a, b) for a, b in ends if a != b]
    kept = without_implied(links)
    assert transitive_closure(kept) == transitive_closure(links)
    for link in kept:
        assert link not in transitive_closure(set(kept) - {link})


@pytest.mark.parametrize(
    ("spans", "links", "complaint"),
    [
        ([(0, 5), (4, 9)], [], "overlaps"),
        ([(5, 9), (0, 4)], [], "follows"),
        ([(0, 10)], [], "outside the text"),
        ([(3, 3)], [], "empty"),
        ([(0, 4)], [Link(0, 1)], "names no proposition"),
        ([(0, 4)], [Link(0, 0)], "itself"),
    ],
)
def test_a_graph_refuses_what_no_model_could_learn(spans, links, complaint):
    with pytest.raises(ValueError, match=complaint):
        ArgumentGraph("Cats purr", [Proposition(*span, "fact") for span in spans], links)
