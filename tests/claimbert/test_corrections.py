"""The user's last word, through the API: merging, splitting, recounting, removing and searching."""

from pathlib import Path

import pytest

import claimbert
from claimbert.analyst.digest.settings import Settings

BRIDGE = "The new harbour bridge cost the city 84 million pounds."
TOLL = BRIDGE.replace("harbour", "big toll")
DENIAL = BRIDGE.replace("cost", "did not cost")
LEAD = "Tests found lead in tap water at 3 primary schools."
RENTS = "Rents near a station have doubled within 5 years."


def add(app, name="a.csv", reposts=0, **texts):
    rows = "".join(f"{id},{text},{reposts}\n" for id, text in texts.items())
    assert app.ended(app.upload(name, "id,text,reposts\n" + rows))["state"] == "done"


def groups(app):
    """For each key, the ids of all its posts."""
    return {
        claim["key"]: "".join(
            sorted(id for each in (claim, *claim["related"]) for id in each["ids"])
        )
        for claim in app.claims(mark="any")["claims"]
    }


def key_with(app, id):
    [key] = (key for key, ids in groups(app).items() if id in ids)
    return key


def claim_with(app, id):
    return app.claims(mark="any", key=key_with(app, id))["claims"][0]


def change_models(monkeypatch, same_rumour):
    monkeypatch.setattr(Settings, "same_rumour", same_rumour)
    claimbert.make_digest(db="story.db", rescore=True)


def test_a_merger_holds_and_is_undone_with_its_marks(app, monkeypatch):
    add(app, a=BRIDGE, b=LEAD, c=RENTS)
    bridge, lead = key_with(app, "a"), key_with(app, "b")
    app.mark(bridge, "dismiss", note="ask Al")
    app.mark(lead, "keep", note="ask Bo")
    assert app.done("POST", f"claims/{lead}/merge", into=bridge) == bridge
    add(app, d=LEAD, e=BRIDGE)
    change_models(monkeypatch, 0.99)
    [merged] = app.claims(key=lead)["claims"]
    assert (groups(app)[bridge], merged["key"]) == ("abde", bridge)
    assert (merged["mark"], merged["note"]) == ("keep", "ask Al\nask Bo")

    app.put(f"/api/claims/{bridge}/title", json={"title": "Bridge"})
    app.done("DELETE", f"corrections/{merged['correction']['id']}")
    assert (groups(app)[bridge], groups(app)[lead]) == ("ae", "bd")
    decided = [[claim_with(app, id)[name] for name in ("mark", "note", "title")] for id in "ab"]
    assert decided == [["dismiss", "ask Al", "Bridge"], ["keep", "ask Bo", ""]]


@pytest.mark.parametrize(
    "posts, taken",
    [({"ids": ["b"]}, "b"), ({"wordings": [TOLL]}, "cd"), ({"ids": ["a", "c"]}, "ac")],
)
def test_what_is_taken_out_stays_out_until_that_is_undone(app, monkeypatch, posts, taken):
    add(app, a=BRIDGE, b=BRIDGE, c=TOLL, d=TOLL)
    other = app.done("POST", "claims/c1/split", **posts)
    left = "".join(sorted(set("abcd") - set(taken)))
    assert groups(app) == {"c1": left, other: taken}
    add(app, e=BRIDGE.replace("new", "newest"))
    change_models(monkeypatch, 0.5)
    parts = {key: ids.replace("e", "") for key, ids in groups(app).items()}
    assert parts == {"c1": left, other: taken}
    app.done("DELETE", f"corrections/{claim_with(app, 'b')['correction']['id']}")
    assert groups(app) == {"c1": "abcde"} and app.claims(key=other)["claims"][0]["key"] == "c1"


def test_a_correction_that_makes_no_sense_changes_nothing(app):
    add(app, a=BRIDGE, b=TOLL, c=LEAD)
    bridge, lead = key_with(app, "a"), key_with(app, "c")
    other = app.done("POST", f"claims/{bridge}/split", ids=["b"])
    app.done("POST", f"claims/{other}/merge", into=lead)
    before = app.claims(mark="any")
    for cause, answer in {
        "all that this claim holds": app.post(f"/api/claims/{bridge}/split", json={"ids": ["a"]}),
        "the post 'z'": app.post(f"/api/claims/{lead}/split", json={"ids": ["b", "z"]}),
        "one claim already": app.post(f"/api/claims/{other}/merge", json={"into": lead}),
        "undo that first": app.delete("/api/corrections/1"),
        "left for it to deny": app.post(
            f"/api/claims/{bridge}/denials", json={"ids": ["a"], "denies": True}
        ),
    }.items():
        assert cause in app.ended(answer)["error"]
    assert app.claims(mark="any") == before


def test_a_ruling_on_denials_holds_and_is_undone(app, monkeypatch):
    def denials():
        return [each["ids"] for each in claim_with(app, "a")["related"]]

    add(app, a=BRIDGE, b=TOLL, c=DENIAL)
    app.done("POST", "claims/c1/denials", ids=["b"], denies=True)
    app.done("POST", "claims/c1/denials", ids=["c"], denies=False)
    add(app, d=TOLL, e=DENIAL)
    assert denials() == [["b", "d"]]
    change_models(monkeypatch, 0.7)
    assert denials() == [["b", "d"]]
    app.done("POST", "claims/c1/denials", ids=["b", "c"], denies=None)
    assert denials() == [["c", "e"]]


def test_a_title_holds_and_keeps_its_claim_from_another(app, monkeypatch):
    add(app, a=BRIDGE, b=LEAD)
    for id in "ab":
        answer = app.put(f"/api/claims/{key_with(app, id)}/title", json={"title": f" On {id}\n"})
        assert answer.json()["title"] == f"On {id}"
    change_models(monkeypatch, 0.01)
    assert [claim_with(app, id)["title"] for id in "ab"] == ["On a", "On b"]


def test_removing_an_addition_leaves_what_another_holds_with_its_own_counts(app):
    add(app, "right.csv", 5, a=BRIDGE, b=LEAD)
    add(app, "wrong.csv", 900, a=BRIDGE, c=TOLL, d=RENTS)
    add(app, "part.csv", 5, b=LEAD)
    add(app, "part.csv", 5, b=LEAD)
    app.mark(key_with(app, "a"), "keep", note="ask Bo")
    assert [(each["id"], each["files"], each["posts"]) for each in app.additions()] == [
        (1, ["right.csv"], 2),
        (2, ["wrong.csv"], 3),
        (3, ["part.csv"], 1),
    ]
    assert app.done("DELETE", "additions/2") == 2
    kept = claim_with(app, "a")
    assert (kept["ids"], kept["reposts"], kept["note"]) == (["a"], 5, "ask Bo")
    stored = Path("story.db").read_bytes().lower()
    assert not any(word in stored for word in (b"toll", b"rents", b"wrong.csv"))
    app.done("DELETE", "additions/1")
    assert list(groups(app).values()) == ["b"]
    assert claim_with(app, "b")["posts"][0]["source"] == "part.csv"


def test_removing_a_post_erases_even_what_its_copies_do_not_share(app):
    add(app, a=f"@whistler {BRIDGE.upper()} https://example.org/secret", b=BRIDGE)
    [number] = (post["number"] for post in claim_with(app, "a")["posts"] if post["id"] == "a")
    app.done("DELETE", f"posts/{number}")
    stored = Path("story.db").read_bytes()
    assert not any(word in stored for word in (b"whistler", b"secret", b"HARBOUR"))
    assert groups(app) == {"c1": "b"}


def test_removing_a_list_of_checks_leaves_those_of_another(app):
    add(app, a=BRIDGE, b=LEAD)
    for rows in (f"{BRIDGE},False", f"{BRIDGE},False\n{LEAD},Unproven"):
        app.ended(app.upload("checks.csv", f"claim,verdict\n{rows}\n", "/api/checked"))
    assert len(app.get("/api/circulating").json()["circulating"]) == 2
    app.done("DELETE", "additions/3")
    [check] = app.get("/api/circulating").json()["circulating"]
    assert (check["text"], check["keys"]) == (BRIDGE, [key_with(app, "a")])
    assert b"Unproven" not in Path("story.db").read_bytes()


def test_a_dismissed_claim_says_when_it_has_grown_sharply(app):
    add(app, a=BRIDGE, b=LEAD)
    for id in "ab":
        app.mark(key_with(app, id), "dismiss")
    add(app, c=BRIDGE, **dict.fromkeys("vwxyz", LEAD))
    found = app.claims(mark="dismiss")
    assert [(each["text"], each["has_grown_sharply"]) for each in found["claims"]] == [
        (LEAD, True),
        (BRIDGE, False),
    ]
    assert found["dismissed_and_growing"] == 1 and app.claims()["claims"] == []


def test_what_a_search_finds(app):
    texts = [
        "Sandy Hook wasn't 1 hoax",
        "A hook in sandy soil weighs 135 g",
        "أَغلقت ٣٥ مدرسة اليوم",
    ]
    rows = "".join(f"{text},https://example.org/p/{n + 1}{n}\n" for n, text in enumerate(texts))
    app.ended(app.upload("a.csv", "text,url\n" + rows))
    app.mark(app.claims(q="soil")["claims"][0]["key"], "dismiss", note="ask Émile")
    for search, wanted in {
        '"Sandy Hook"': [0],
        "hook SANDY": [0, 1],
        "wasn’t": [0],
        "emile": [1],
        "اغلقت مدرسه": [2],
        "35": [2],
        "https://www.example.org/p/21?s=20": [1],
        "https://example.org/p/2": [],
    }.items():
        found = app.claims(q=search, mark="any")["claims"]
        by_words = sorted(texts.index(each["text"]) for each in found if not each["by_meaning"])
        assert by_words == wanted, search
