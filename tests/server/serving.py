"""The real command as a server, and stand-ins for the services that it calls."""

import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jwt
import requests

SECRET = "0123456789abcdef" * 4
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
KB = Path(__file__).parents[2] / "examples/kb"
PATIENCE = 60

OPEN = [
    {"id": "leave", "text": "Parental leave lasts sixteen weeks.", "region": "eu"},
    {"id": "sick", "text": "Sick leave needs a note after three days.", "region": "us"},
    {"id": "clock", "text": "AUTH-417 means that the clock is wrong."},
]
RESTRICTED = [
    {"id": "all", "text": "Leave requests go to your manager.", "allow": ["*"]},
    {"id": "hr", "text": "Parental leave lasts sixteen weeks.", "allow": ["group:hr"]},
    {"id": "ana", "text": "Ana is on leave, under case ZX-9041.", "allow": ["user:ana"]},
    {"id": "hr", "text": "Acme gives ten weeks of leave.", "allow": ["*"], "tenant": "acme"},
]


def sign(key=SECRET, algorithm="HS256", headers=None, **claims):
    """A token from another library than the server's. A claim of None is left out."""
    claims = {"exp": time.time() + 3600, "sub": "someone"} | claims
    present = {name: value for name, value in claims.items() if value is not None}
    key = key and jwt.Key.load(key, algorithm)
    return jwt.api_jws.encode(json.dumps(present).encode(), key, algorithm, headers)


def problem(response, status, *words):
    """Asserts a refusal in the form of RFC 9457 whose detail has all of `words`."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    assert all(word in body["detail"] for word in words), body
    assert " --" not in response.text, "a caller cannot pass flags"
    return body


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)


class Folder:
    """A working directory, where the index is `.plait`."""

    def __init__(self, path, cache):
        self.path, self.servers = path, []
        self.binary = str(Path(os.environ["PLAIT"]).resolve())
        inherited = {name: it for name, it in os.environ.items() if not name.startswith("PLAIT_")}
        self.environment = inherited | {"PLAIT_CACHE": str(cache)}

    def start(self, *arguments, secret=None, **streams):
        environment = self.environment | ({} if secret is None else {"PLAIT_JWT_SECRET": secret})
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        command = [self.binary, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.path, env=environment, text=True, **pipes)

    def run(self, *arguments, secret=None, status=0):
        """Standard output, or for status 2 standard error."""
        process = self.start(*arguments, secret=secret)
        try:
            output, errors = process.communicate(timeout=5 * PATIENCE)
        finally:
            process.kill()
        assert process.returncode == status, errors
        return errors if status == 2 else output

    def index(self, records, model="none"):
        (self.path / "records.jsonl").write_text("".join(f"{json.dumps(it)}\n" for it in records))
        self.run("index", "records.jsonl", "--model", model)
        return self

    def configure(self, toml):
        (self.path / ".plait/plait.toml").write_text(toml)
        return self

    def serve(self, *flags, secret=None):
        self.servers.append(Server(self, flags, secret))
        return self.servers[-1]

    def refusal(self, *flags, secret=None):
        """Why the server does not start."""
        listen = [] if "--listen" in flags else ["--listen", "127.0.0.1:0"]
        return self.run("serve", *listen, *flags, secret=secret, status=2)


class Server:
    def __init__(self, folder, flags, secret):
        self.errors = folder.path / f"stderr-{len(folder.servers)}"
        arguments = ["serve", "--listen", "127.0.0.1:0", "--json", *flags]
        with self.errors.open("w") as errors:
            self.process = folder.start(*arguments, secret=secret, stderr=errors)
        line = self.process.stdout.readline()
        assert line, self.errors.read_text()
        self.url = json.loads(line)["url"]
        self.address = ("127.0.0.1", int(self.url.rsplit(":", 1)[1]))

    def call(self, method, path, token=None, headers=None, **more):
        headers = ({"authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return requests.request(method, self.url + path, headers=headers, timeout=PATIENCE, **more)

    def get(self, path, token=None, **parameters):
        return self.call("GET", path, token, params=parameters)

    def post(self, path, token=None, **fields):
        return self.call("POST", path, token, json=fields)

    def found(self, query, token=None, **fields):
        """The documents of a search's hits, sorted."""
        response = self.post("/v1/search", token, query=query, **fields)
        assert response.status_code == 200, response.text
        return sorted(hit["document"] for hit in response.json()["hits"])

    def in_flight(self):
        """How many other requests it is working on."""
        lines = self.get("/metrics").text.splitlines()
        return next(int(it.split()[1]) for it in lines if it.startswith("plait_requests_in_")) - 1


class StandIn(ThreadingHTTPServer):
    """Answers with `reply(body)`, which gives a status and then each part of the body."""

    def __init__(self, reply, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply, self.requests = reply, []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        self.server.requests.append(body)
        parts = iter(self.server.reply(body))
        # Some tests make the server hang up.
        with suppress(ConnectionError):
            self.send_response(next(parts))
            self.end_headers()
            for part in parts:
                self.wfile.write((part if isinstance(part, str) else json.dumps(part)).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
