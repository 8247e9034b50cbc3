"""A hub on this machine, for the real client. Its routes and replies follow huggingface_hub's source.

With the `hub` fixture:

    repo = hub.create("ada/board", "dataset", {"README.md": b"..."})    # the login is "ada"; anyone may open a request
    repo.files, repo.commits, repo.pull_requests, repo.private
    hub.fail("/commit/", 429)                                           # every request whose path has it, or `times`
    hub.fail("/upload/", CUT)                                           # the connection drops
    subprocess.run(..., env=hub.environment)
"""

import base64
import hashlib
import json
import os
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.loopback import Reply

USER = "ada"
TOKEN = "hf_madeUpForTheStandIn"
CUT = 0

_ID = r"([\w.-]+/[\w.-]+)"
_API = rf"/api/(model|dataset|space)s/{_ID}"
_SITE = rf"/(?:(dataset|space)s/)?{_ID}"
_LARGE = (".parquet", ".safetensors", ".bin")


@dataclass
class Commit:
    title: str
    added: dict
    deleted: list


@dataclass
class Repo:
    id: str
    type: str
    private: bool
    files: dict
    commits: list = field(default_factory=list)
    pull_requests: list = field(default_factory=list)

    @property
    def sha(self):
        state = len(self.commits), [(path, _oid(path, content)) for path, content in self.files.items()]
        return hashlib.sha1(repr(state).encode()).hexdigest()

    @property
    def path(self):
        return f"/{self.id}" if self.type == "model" else f"/{self.type}s/{self.id}"


class Refusal(Exception):
    def __init__(self, status, message, code=None):
        headers = {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})
        self.reply = _json({"error": message}, status, headers)


def _json(value, status=200, headers=None):
    return Reply(json.dumps(value).encode(), status, {"Content-Type": "application/json"} | (headers or {}))


def _oid(path, content):
    if path.endswith(_LARGE):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Hub:
    def __init__(self, url):
        self.url, self.repos, self.uploads, self.asked, self.failures = url, {}, {}, [], []

    def create(self, repo_id, repo_type="dataset", files=None, private=False):
        first = {".gitattributes": b"*.parquet filter=lfs diff=lfs merge=lfs -text\n"}
        self.repos[repo_type, repo_id] = Repo(repo_id, repo_type, private, first | (files or {}))
        return self.repos[repo_type, repo_id]

    def fail(self, part_of_path, status, times=10**6):
        self.failures.append(SimpleNamespace(part=part_of_path, status=status, times=times))

    def answer(self, request):
        self.asked.append(f"{request.method} {request.path}")
        for failure in self.failures:
            if failure.part in request.path and failure.times > 0:
                failure.times -= 1
                return None if failure.status == CUT else Refusal(failure.status, "Refused by the stand-in").reply
        try:
            if request.token not in (None, TOKEN):
                raise Refusal(401, "Invalid credentials in Authorization header")
            for methods, pattern, route in self._ROUTES:
                if request.method in methods and (match := re.fullmatch(pattern, request.path)):
                    return route(self, request, *match.groups())
            raise Refusal(404, "No such route")
        except Refusal as refusal:
            return refusal.reply

    def _find(self, request, repo_type, repo_id):
        repo = self.repos.get((repo_type or "model", repo_id))
        if repo is None or (repo.private and not (request.token and repo_id.startswith(f"{USER}/"))):
            raise Refusal(404, "Repository not found", "RepoNotFound") if request.token else Refusal(401, "Log in")
        return repo

    def _writable(self, request, repo_id):
        if not request.token:
            raise Refusal(401, "Invalid username or password.")
        if not repo_id.startswith(f"{USER}/") and "create_pr" not in request.query:
            raise Refusal(403, "You don't have the rights to write under this namespace")

    def _create(self, request):
        asked = json.loads(request.body)
        key = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        self._writable(request, key[1])
        if key in self.repos:
            return _json({"error": "You already created this repo", "url": self.url + self.repos[key].path}, 409)
        return _json({"url": self.url + self.create(key[1], key[0], private=asked.get("visibility") == "private").path})

    def _info(self, request, repo_type, repo_id):
        repo = self._find(request, repo_type, repo_id)
        siblings = [{"rfilename": path} for path in repo.files]
        return _json({"id": repo.id, "sha": repo.sha, "private": repo.private, "siblings": siblings})

    def _entries(self, repo):
        folders = {path[: match.start()] for path in repo.files for match in re.finditer("/", path)}
        return [{"type": "directory", "path": path, "oid": "0" * 40} for path in sorted(folders)] + [
            {"type": "file", "path": path, "size": len(content), "oid": _oid(path, content)}
            for path, content in repo.files.items()
        ]

    def _tree(self, request, repo_type, repo_id, folder):
        prefix, deep = f"{folder}/" if folder else "", request.query.get("recursive", [""])[0].lower() == "true"
        inside = [e for e in self._entries(self._find(request, repo_type, repo_id)) if e["path"].startswith(prefix)]
        if not inside:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        return _json([entry for entry in inside if deep or "/" not in entry["path"].removeprefix(prefix)])

    def _paths(self, request, repo_type, repo_id):
        paths = parse_qs(request.body.decode()).get("paths", [])
        return _json([e for e in self._entries(self._find(request, repo_type, repo_id)) if e["path"] in paths])

    def _file(self, request, repo_type, repo_id, path):
        repo = self._find(request, repo_type, repo_id)
        if path not in repo.files:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        content, headers = repo.files[path], {"ETag": f'"{_oid(path, repo.files[path])}"', "X-Repo-Commit": repo.sha}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", request.range):
            return Reply(content[int(span[1]) : int(span[2] or len(content)) + 1], 206, headers)
        return Reply(content, 200, headers)

    def _preupload(self, request, repo_type, repo_id):
        repo = self._find(request, repo_type, repo_id)
        self._writable(request, repo_id)
        files = [
            {"path": path, "uploadMode": "lfs" if path.endswith(_LARGE) else "regular", "shouldIgnore": False}
            | ({"oid": _oid(path, repo.files[path])} if path in repo.files else {})
            for path in (file["path"] for file in json.loads(request.body)["files"])
        ]
        return _json({"files": files})

    def _batch(self, request, repo_type, repo_id):
        self._find(request, repo_type, repo_id)
        objects = [
            each | ({} if each["oid"] in self.uploads else {"actions": {"upload": {"href": f"{self.url}/upload/"}}})
            for each in json.loads(request.body)["objects"]
        ]
        return _json({"transfer": "basic", "objects": objects})

    def _upload(self, request):
        self.uploads[hashlib.sha256(request.body).hexdigest()] = request.body
        return Reply()

    def _commit(self, request, repo_type, repo_id):
        repo = self._find(request, repo_type, repo_id)
        self._writable(request, repo_id)
        header, *changes = map(json.loads, request.body.splitlines())
        if header["value"].get("parentCommit", repo.sha) != repo.sha:
            raise Refusal(412, "A commit has happened since")
        commit = Commit(header["value"]["summary"], {}, [])
        for key, value in ((change["key"], change["value"]) for change in changes):
            if key == "deletedFile":
                commit.deleted.append(value["path"])
            else:
                content = self.uploads[value["oid"]] if key == "lfsFile" else base64.b64decode(value["content"])
                commit.added[value["path"]] = content
        if "create_pr" in request.query:
            repo.pull_requests.append(commit)
        else:
            repo.commits.append(commit)
            repo.files = {path: file for path, file in repo.files.items() if path not in commit.deleted} | commit.added
        site = self.url + repo.path
        request_url = f"{site}/discussions/{len(repo.pull_requests)}"
        return _json({"commitUrl": f"{site}/commit/{repo.sha}", "commitOid": repo.sha, "pullRequestUrl": request_url})

    _ROUTES = (
        ("POST", "/api/repos/create", _create),
        ("POST", "/api/validate-yaml", lambda self, request: _json({})),
        ("GET", f"{_API}(?:/revision/[^/]+)?", _info),
        ("GET", f"{_API}/tree/[^/]+/?(.*)", _tree),
        ("POST", f"{_API}/paths-info/[^/]+", _paths),
        ("POST", f"{_API}/preupload/main", _preupload),
        ("POST", f"{_API}/commit/main", _commit),
        ("POST", rf"{_SITE}\.git/info/lfs/objects/batch", _batch),
        ("PUT", "/upload/", _upload),
        ("GET HEAD", f"{_SITE}/resolve/[^/]+/(.+)", _file),
    )


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        address = urlsplit(self.path)
        request = SimpleNamespace(
            method=self.command,
            path=unquote(address.path),
            query=parse_qs(address.query),
            token=self.headers.get("Authorization", "").removeprefix("Bearer ") or None,
            range=self.headers.get("Range", ""),
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        if reply := self.server.hub.answer(request):
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else reply.body)

    do_GET = do_HEAD = do_POST = do_PUT = _serve

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(home, monkeypatch):
    """This process and its children reach the stand-in alone, with a made-up token and `home` as HF_HOME."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as running:
        running.hub = Hub(f"http://127.0.0.1:{running.server_port}")
        _point_at(running.hub, home, monkeypatch)
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running.hub
        running.shutdown()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving(tmp_path / "hf-home", monkeypatch) as running:
        yield running


def _point_at(hub, home, monkeypatch):
    import datasets
    from huggingface_hub import HfFileSystem, constants, hf_api
    from huggingface_hub.utils import _http

    variables = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": home, "HF_HUB_CACHE": home / "hub"}
    for name, value in (variables | {"HF_HUB_DISABLE_XET": 1, "HF_HUB_DISABLE_TELEMETRY": 1}).items():
        monkeypatch.setenv(name, str(value))
    # `datasets` also asks the dataset viewer, on another host, for sizes. As a child's proxy, we get that request too.
    proxies = {"http_proxy": hub.url, "https_proxy": hub.url, "no_proxy": ""}
    hub.environment = dict(os.environ) | proxies | {name.upper(): value for name, value in proxies.items()}
    # The libraries read their variables once, on import.
    for name, value in {
        "ENDPOINT": hub.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HOME": str(home),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_STORED_TOKENS_PATH": str(home / "stored_tokens"),
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", hub.url)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", str(home / "datasets"))
    monkeypatch.setattr(datasets.config, "HUB_DATASETS_URL", hub.url + "/datasets/{repo_id}/resolve/{revision}/{path}")
    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
    HfFileSystem.clear_instance_cache()
    # The client waits 23 seconds before it gives up.
    monkeypatch.setattr(_http, "time", SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None}))
