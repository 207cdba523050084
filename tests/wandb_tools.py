"""Reading W&B runs in tests, and a loopback stand-in for its server."""

import gzip
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MADE_UP_KEY = "0123456789" * 4
STORED_ARTIFACT = {
    **dict.fromkeys(("description", "metadata", "historyStep", "commitHash", "updatedAt")),
    **dict.fromkeys(("versionIndex", "ttlDurationSeconds", "size", "fileCount"), 0),
    **dict.fromkeys(("id", "digest"), "a"),
    "artifactSequence": {
        "name": "a",
        "project": {"id": "p", "internalId": "p", "name": "p", "entity": {"name": "team"}},
    },
    "artifactType": {"name": "policy"},
    "ttlIsInherited": False,
    "tags": [],
    "state": "COMMITTED",
    "createdAt": "2020-01-01T00:00:00",
}


def offline_runs(folder):
    """Each offline run under a folder, oldest first: its run record, with its config and history rows."""
    runs = []
    for path in sorted(folder.glob("wandb/offline-run-*"), key=lambda path: path.stat().st_mtime_ns):
        command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", str(path)]
        records = [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]
        run = next(record["run"] for record in records if "run" in record)
        history = [record["history"]["item"] for record in records if "history" in record]
        artifacts = [record["artifact"] for record in records if "artifact" in record]
        for artifact in artifacts:
            artifact["metadata"] = json.loads(artifact.get("metadata") or "{}")
        runs.append(run | {"config": run["config"]["update"], "history": history, "artifacts": artifacts})
    return runs


def environment_for(server, home, **variables):
    """One in which W&B can find only the mock, and no login but those given."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("WANDB_", "NETRC", "XDG"))}
    return kept | {"HOME": str(home), "WANDB_BASE_URL": server.url, "WANDB_ERROR_REPORTING": "false", **variables}


class MockServer(ThreadingHTTPServer):
    def __init__(self, status):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.url = status, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.accepted, self.uploads = [], [], []
        self.failing = ""  # `status` is for the paths that hold this

    def calls(self, operation):
        return [each["variables"] for each in self.accepted if f"{operation}(" in each.get("query", "")]

    def finished_runs(self):
        """The history rows of each run that ended well, as often as they were sent."""
        streams = [each for each in self.accepted if each["path"].endswith("file_stream")]
        ended = [each["path"] for each in streams if each.get("complete") and not each.get("exitcode")]
        return [
            [
                json.loads(line)
                for each in streams
                if each["path"] == run
                for line in each.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            ]
            for run in ended
        ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = json.loads(gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body)
        self._reply(request, {"data": self._answer(request)} if self.path == "/graphql" else {})

    def do_PUT(self):
        self.server.uploads.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self._reply({}, {})

    do_GET = do_PUT

    def _answer(self, request):
        variables, upload = request.get("variables") or {}, {"uploadUrl": f"{self.server.url}/upload"}
        given = variables.get("input") or variables
        project = {"id": "p", "name": variables.get("project"), "entity": {"id": "e", "name": "team"}}
        bucket = {"id": "b", "name": variables.get("name"), "displayName": "run", "project": project}
        manifest = {"artifactManifest": {"id": "m", "file": upload | {"id": "f", "uploadHeaders": []}}}
        artifact = {"id": "a", "state": "PENDING", "digest": "d", "artifactSequence": {"latestArtifact": None}}
        files = [
            {"node": upload | {"storagePath": each["name"], "uploadHeaders": [], "artifact": {"id": "a"}}}
            for each in given.get("artifactFiles", ())
        ]
        view = {"id": "v", "name": variables.get("name"), "displayName": "view", "spec": variables.get("spec")}
        answers = {
            "upsertBucket": {"bucket": bucket, "inserted": True},
            "createRunFiles": {
                "runID": "b",
                "uploadHeaders": [],
                "files": [upload | {"name": name} for name in given.get("files", ())],
            },
            "createArtifact": {"artifact": artifact},
            "createArtifactManifest": manifest,
            "updateArtifactManifest": manifest,
            "createArtifactFiles": {"files": {"edges": files}},
            "commitArtifact": {"artifact": artifact},
            "useArtifact": {"artifact": artifact},
            "upsertView": {"view": view, "inserted": True},
            "upsertModel": {"project": project | {"name": "hideseek"}, "model": project | {"name": "hideseek"}},
            "models": {"edges": [], "pageInfo": {"__typename": "PageInfo", "endCursor": None, "hasNextPage": False}},
        }
        for operation, answer in answers.items():
            if f"{operation}(" in request["query"]:
                return {operation: answer}
        if "ArtifactByID" in request["query"]:
            return {"artifact": STORED_ARTIFACT}
        if "viewer" in request["query"]:
            return {"viewer": {"id": "v", "entity": "team", "username": "user", "flags": "{}", "teams": {"edges": []}}}
        return {"project": {"internalId": "p", "artifact": None}}

    def _reply(self, request, content):
        body, status = json.dumps(content).encode(), self.server.status if self.server.failing in self.path else 200
        self.server.requests.append(request)
        if status == 200:
            self.server.accepted.append(request | {"path": self.path})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def mock_server(status=200):
    with MockServer(status) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
