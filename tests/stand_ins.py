"""Quick stand-ins for a digest's models, whose answers are plain to see."""

import numpy as np

from claimbert.analyst.digest.identity import hashed
from claimbert.analyst.digest.models import Models
from claimbert.analyst.digest.settings import Settings
from claimbert.models.rumour_model import Scores
from data.mixing import FIVE_GRADES

WIDTH = 512


def read(_, texts):
    """Texts are alike by the words that they share, and one with "not" is a denial.

    A text is a claim if it has a figure in it, and the longer the better.
    """
    vectors = np.zeros((len(texts), WIDTH), np.float32)
    grades = np.zeros((len(texts), len(FIVE_GRADES)), np.float32)
    for vector, chances, text in zip(vectors, grades, texts, strict=True):
        words = [word for word in text.strip(".?").split() if word not in ("did", "not")]
        vector[[hashed(word) % WIDTH for word in words or [""]]] = 1
        if any(map(str.isdigit, text)):
            chances[FIVE_GRADES.index("check_worthy")] = 0.6 + min(len(text), 300) / 1000
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Scores(vectors, grades, np.float32([" not " in text for text in texts]))


def conflicts(_, pairs):
    """Two texts conflict if they have other figures."""
    return [len({"".join(filter(str.isdigit, text)) for text in pair} - {""}) > 1 for pair in pairs]


def use(monkeypatch):
    monkeypatch.setattr(Models, "read", read)
    monkeypatch.setattr(Models, "skim", read)
    monkeypatch.setattr(Models, "conflicts", conflicts)
    monkeypatch.setattr(Models, "identity", property(lambda _: "stand-ins"))  # for their cache
    monkeypatch.setattr(Settings, "same_rumour", 0.75)
    monkeypatch.setattr(Settings, "about_check", 0.9)
