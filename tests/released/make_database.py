"""Write da68e9c.zip: a `story.db` of format 1, and what that release listed from it.

Run it with that release on the path, and not with today's code:

    git worktree add ../release da68e9c
    PYTHONPATH=$PWD/../release python -P tests/released/make_database.py
"""

import json
import tempfile
import zipfile
from pathlib import Path

from data.starter import FOLDER
from tests.serving import serving

HERE = Path(__file__).resolve().parent
CASES = HERE.parent / "data/cases/rumours"
TWO_CLAIMS = "The council sold the pier for £1. The library will close for good in June."
ODD = "The harbour master took a bribe of £900 \ud83d from a smuggler."
UNDATED = [{"text": TWO_CLAIMS, "author": "amy"}, {"text": ODD}, {"text": "Good morning, all!"}]
DESK = "claim,our notes,verdict\nThe council sold the pier for a pound.,ask Ina,True\n"
TYPED = "The ferry is to be sold to a foreign buyer."
MARKS = [  # words of a claim, its mark and its note
    ("Marrow Bay bridge", "keep", "Ask the auditor.\nThen ring Émile."),
    ("seaweed", "dismiss", "an old one"),
    ("pay rise", "follow", None),
    ("wind farm", None, "a note with no mark"),
    ("mayor of Elmford was arrested", "keep", None),
    ("why is the paper silent", "dismiss", None),  # another wording of the rumour above
    ("sold the pier", "keep", None),
    ("library will close", "dismiss", None),  # in the same post as the claim above
]


def fill(app):
    app.ended(app.upload("monday.jsonl", (FOLDER / "town.jsonl").read_bytes()))
    app.ended(app.upload("tuesday.csv", (CASES / "town.csv").read_bytes()))
    app.ended(app.upload("undated.jsonl", "\n".join(map(json.dumps, UNDATED))))
    for name, content in {
        "town_checks.jsonl": (FOLDER / "town_checks.jsonl").read_bytes(),
        "desk.csv": DESK,
    }.items():
        app.ended(app.upload(name, content, "/api/checked"))
    typed = app.ended(app.post("/api/claims", json={"text": TYPED}))["result"]
    app.mark(typed, "follow", note="heard on the quay")
    claims = app.claims(mark="any", top=999, day="all", taste=False)["claims"]
    for words, mark, note in MARKS:
        key = next(each["key"] for each in claims if words in each["text"])
        assert app.mark(key, mark, note=note).ok
    return app.claims(mark="any", top=999, day="all", taste=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        with serving(db := Path(scratch, "story.db")) as client:
            listed = fill(client)
        with zipfile.ZipFile(HERE / "da68e9c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(db, "story.db")
            archive.writestr("listed.json", json.dumps(listed, indent=1))
