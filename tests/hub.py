"""A stand-in for the Hugging Face Hub on loopback, with the routes that `huggingface_hub` calls."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_standin"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Hub(BaseHTTPRequestHandler):
    """`server.repositories` maps a name to `private`, and to `files` by path."""

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for pattern, route in {
            r"/api/repos/create": self.create,
            r"/api/validate-yaml": lambda: self.send({}),
            r"/blobs/(\w+)": self.put_blob,
            r"/api/models/([^/]+/[^/]+)/preupload/main": self.preupload,
            r"/api/models/([^/]+/[^/]+)/commit/main": self.commit,
            r"/api/models/([^/]+/[^/]+)": self.info,
            r"/([^/]+/[^/]+)\.git/info/lfs/objects/batch": self.batch,
            r"/([^/]+/[^/]+)/resolve/\w+/(.+)": self.resolve,
        }.items():
            if match := re.fullmatch(pattern, unquote(urlsplit(self.path).path)):
                self.known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
                if "[^/]+/" in pattern:
                    self.repository = self.server.repositories.get(match[1])
                    if not self.repository or (self.repository["private"] and not self.known):
                        return self.send(
                            {}, 404 if self.known else 401, {"X-Error-Code": "RepoNotFound"}
                        )
                return route(*match.groups())
        return self.send({}, 404)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def send(self, value, status=200, headers=None):
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        for name, text in ({"Content-Length": len(data)} | (headers or {})).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def log_message(self, *_):
        pass

    @property
    def revision(self):
        return sha256(b"".join(self.repository["files"].values()))[:40]

    def create(self):
        if not self.known:
            return self.send({"error": "Invalid credentials"}, 401)
        asked = json.loads(self.body)
        name = f"{asked['organization']}/{asked['name']}"
        new = {"private": asked.get("private") or asked.get("visibility") == "private", "files": {}}
        status = 200 if self.server.repositories.setdefault(name, new) is new else 409
        return self.send({"url": f"{self.server.url}/{name}"}, status)

    def info(self, name):
        files = [
            {"rfilename": p, "size": len(data)} for p, data in self.repository["files"].items()
        ]
        private = self.repository["private"]
        self.send({"id": name, "private": private, "sha": self.revision, "siblings": files})

    def preupload(self, _):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        self.send(
            {
                "files": [
                    {"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()
                ]
            }
        )

    def batch(self, _):
        objects = [
            each | {"actions": {"upload": {"href": f"{self.server.url}/blobs/{each['oid']}"}}}
            for each in json.loads(self.body)["objects"]
        ]
        self.send({"transfer": "basic", "objects": objects})

    def put_blob(self, oid):
        self.server.blobs[oid] = self.body
        self.send({}, 200 if sha256(self.body) == oid else 400)

    def commit(self, name):
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                self.repository["files"][value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "deletedFile":
                del self.repository["files"][value["path"]]
            elif line["key"] == "lfsFile":
                self.repository["files"][value["path"]] = self.server.blobs[value["oid"]]
        address = f"{self.server.url}/{name}/commit/{self.revision}"
        self.send({"commitUrl": address, "commitOid": self.revision})

    def resolve(self, _, path):
        data = self.repository["files"][path]
        self.send(data, headers={"X-Repo-Commit": self.revision, "ETag": f'"{sha256(data)}"'})


@contextmanager
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.url, server.repositories, server.blobs = (
            f"http://127.0.0.1:{server.server_port}",
            {},
            {},
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
