"""A running app for tests, and quick stand-ins for its models."""

import contextlib
import socket
import threading
import time

import numpy as np
import requests
import uvicorn

from claimbert.app.routes import make_app
from claimbert.memory import models
from claimbert.memory.copies import hashed
from claimbert.models.detector import Prediction
from claimbert.predicting.rows import Job

TOKEN = "sesame"


class Figures:
    """A sentence is a claim if it has a figure in it, and the longer the better."""

    def __init__(self, *_):
        pass

    def require_claims(self):
        pass

    def score(self, inputs):
        found = [0.5 + len(text) / 1000 if any(map(str.isdigit, text)) else 0 for text, _ in inputs]
        return [{"prediction": "claim" if each else "no_claim", "p": each} for each in found]

    def rank(self, row):
        return row["p"]


class SharedWords:
    """Texts are alike by the words that they share, and conflict if only one says "not"."""

    def __init__(self):
        self._thresholds, self._head = {"related": 0.2}, None

    @classmethod
    def load(cls, *_, **__):
        return cls()

    def _embed(self, texts):
        vectors = np.zeros((len(texts := list(texts)), 512), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            vector[[hashed(word) % 512 for word in text.strip(".").split()]] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _judge(self, pairs, cosines):
        found = []
        for (one, other), cosine in zip(pairs, cosines, strict=True):
            conflict = float((" not " in one) != (" not " in other))
            same = 0 if conflict else 1 if cosine > 0.9 else 0.4 if cosine > 0.8 else 0
            label = "conflict" if conflict else "same" if same == 1 else "different"
            found.append(Prediction(label, {"same": same, "conflict": conflict}))
        return found


@contextlib.contextmanager
def stand_ins(monkeypatch):
    models.Models.cache_clear()
    monkeypatch.setattr(models, "Scorer", Figures)
    monkeypatch.setattr(models, "ClaimComparer", SharedWords)
    yield
    models.Models.cache_clear()


class Client(requests.Session):
    def __init__(self, port):
        super().__init__()
        self.trust_env, self.root = False, f"http://127.0.0.1:{port}"
        self.headers["Authorization"] = f"Bearer {TOKEN}"

    def request(self, method, path, **options):
        return super().request(method, self.root + path, timeout=120, **options)

    def upload(self, name, content, path="/api/posts", **query):
        return self.post(path, files={"file": (name, content)}, params=query)

    def ended(self, answer):
        assert answer.status_code == 202, answer.text
        path = f"/api/jobs/{answer.json()['id']}"
        while (job := self.get(path).json())["state"] in ("waiting", "running"):
            time.sleep(0.05)
        return job

    def claims(self, **query):
        return self.get("/api/claims", params=query).json()

    def mark(self, key, mark, **more):
        return self.put(f"/api/claims/{key}/mark", json={"mark": mark, **more})


@contextlib.contextmanager
def serving(db):
    job = Job("", "auto", "auto", None, None, True, each_grade=True)
    server = uvicorn.Server(uvicorn.Config(make_app(db, job, TOKEN, "127.0.0.1"), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client(listener.getsockname()[1])
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield client
        finally:
            client.close()
            server.should_exit = True
            thread.join()
