"""A running app for tests."""

import contextlib
import socket
import threading
import time

import requests
import uvicorn

from claimbert.analyst.app.routes import make_app
from claimbert.analyst.digest.models import Options

TOKEN = "sesame"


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

    def done(self, method, path, **body):
        """The result of a job that has to succeed."""
        job = self.ended(self.request(method, f"/api/{path}", json=body or None))
        assert job["state"] == "done", job
        return job.get("result")

    def additions(self):
        return self.get("/api/additions").json()["additions"]

    def claims(self, **query):
        return self.get("/api/claims", params=query).json()

    def mark(self, key, mark, **more):
        return self.put(f"/api/claims/{key}/mark", json={"mark": mark, **more})


@contextlib.contextmanager
def serving(db):
    app = make_app(db, Options(), TOKEN, "127.0.0.1")
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client(listener.getsockname()[1])
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield client
        finally:
            client.close()
            server.should_exit = True
            thread.join()
