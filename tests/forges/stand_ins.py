"""GitHub's and GitLab's APIs on loopback, as their references describe them, over a real bare repository.

Lists come two to a page, whatever is asked for, so that every list is paged.
"""

import itertools
import json
import re
import subprocess
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

ACCESS = {"dev": "write", "maria": "write", "olga": "triage"}
PAGE = 2


class Answer(Exception):
    def __init__(self, status, body=None, **headers):
        self.status, self.body = status, {"message": str(status)} if body is None else body
        self.headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        url, size = urlsplit(self.path), int(self.headers.get("Content-Length") or 0)
        asked = SimpleNamespace(method=self.command, path=url.path, query=dict(parse_qsl(url.query)))
        asked.headers, asked.body = self.headers, json.loads(self.rfile.read(size) or "{}")
        try:
            answer = self.server.answer(asked)
        except Answer as refusal:
            answer = refusal
        is_text = isinstance(answer.body, str)
        content = (answer.body if is_text else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        kind = "text/plain" if is_text else "application/json"
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = handle_any

    def log_message(self, *_):
        pass


def serve(answer):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.answer, server.url = answer, f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    return server


class StandIn:
    token = "token-of-the-stand-in"

    def __init__(self, folder):
        self.server, self.storage = serve(self.answer), serve(self.stored_log)
        self.url, self.remote = f"{self.server.url}/{self.path}", str(folder / "remote.git")
        self.config = {"kind": self.kind, "url": self.url}
        self.env = dict(zip(self.variables, (self.token, self.server.url[7:]), strict=True))
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.remote], check=True)
        self.items, self.jobs, self.asked, self.asked_of_storage, self.troubles = {}, {}, [], [], []
        self.ids, self.clock = itertools.count(1000), itertools.count(1_700_000_000)

    def end(self):
        for server in (self.server, self.storage):
            server.shutdown()
            server.server_close()

    def trouble(self, pattern, answer, *, times=1, afterwards=False):
        """The next requests that match get this answer: instead of being carried out, or afterwards."""
        self.troubles += [(pattern, answer, afterwards)] * times

    def answer(self, asked):
        self.asked.append(line := f"{asked.method} {asked.path}")
        if asked.headers.get("Authorization") != f"Bearer {self.token}":
            return Answer(401)
        if not (trouble := next((each for each in self.troubles if re.search(each[0], line)), None)):
            return self.route(line, asked)
        self.troubles.remove(trouble)
        if trouble[2]:
            self.route(line, asked)
        return trouble[1]

    def route(self, line, asked):
        for pattern, serve_it in {r"GET ~/labels": lambda _: [{"name": "andon"}], **self.routes()}.items():
            if found := re.fullmatch(pattern.replace("~", self.prefix), line):
                body = serve_it(
                    asked, *(int(each) if re.fullmatch(r"\d{1,9}", each) else each for each in found.groups())
                )
                return self.paged(asked, body) if isinstance(body, list) else Answer(200, body)
        return Answer(404)

    def paged(self, asked, items, within=None):
        page = int(asked.query.get("page", 1))
        link = f'<{self.server.url}{asked.path}?{urlencode(asked.query | {"page": page + 1})}>; rel="next"'
        part = items[(page - 1) * PAGE : page * PAGE]
        body = {"total_count": len(items), within: part} if within else part
        return Answer(200, body, **({"Link": link} if len(items) > page * PAGE else {}))

    def stored_log(self, asked):
        self.asked_of_storage.append(asked)
        return Answer(200, self.job(int(asked.path[1:])).said)

    def job(self, number):
        return next(job for job in self.jobs.values() if job.id == number)

    def git(self, *args):
        who = ("-c", "user.name=Forge", "-c", "user.email=forge@example.invalid")
        return subprocess.run(["git", *who, *args], cwd=self.remote, capture_output=True, text=True).stdout.strip()

    def now(self):
        return datetime.fromtimestamp(next(self.clock), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def new(self, title, body, by, **more):
        item = SimpleNamespace(number=len(self.items) + 1, title=title, body=body, by=by, state="open", branch=None)
        vars(item).update(labels=[], labellings=[], edits=[], blockers=[], notes=[], updated=self.now(), **more)
        return self.items.setdefault(item.number, item)

    def item(self, number):
        if number not in self.items:
            raise Answer(404)
        return self.items[number]

    def open_issues(self, label):
        return [each for each in reversed(self.items.values()) if each.state == "open" and label in each.labels]

    def requests(self, branch, base):
        return [each for each in reversed(self.items.values()) if each.branch == branch and each.base == base]

    def open_request(self, branch, base, title, body, *, exists, is_fork=False):
        if any(each.state == "open" and not each.is_fork for each in self.requests(branch, base)):
            raise Answer(exists)
        return self.new(title, body, "dev", branch=branch, base=base, is_fork=is_fork, head="", merged_as=None)

    def head(self, request):
        if request.state == "open":
            request.head = self.git("rev-parse", f"refs/heads/{request.branch}")
        return request.head

    def note(self, number, by, text, path=None, line=None):
        note = SimpleNamespace(id=next(self.ids), by=by, text=text, path=path, line=line, at=self.now())
        self.item(number).notes.append(note)
        return note

    # What people do there, as with the real Gitea.

    def protect(self):
        hook = f"{self.remote}/hooks/update"
        subprocess.run(["sh", "-c", f"echo '[ $1 != refs/heads/main ]' > {hook}; chmod +x {hook}"], check=True)

    def issue(self, title, body="", by="maria", labelled_by="maria"):
        number = self.new(title, body, by).number
        if labelled_by:
            self.label(number, labelled_by)
        return number

    def label(self, number, by="maria", name="andon"):
        item = self.items[number]
        item.labels, item.updated = [*{*item.labels, name}], self.now()
        item.labellings.append((by, item.updated, name))

    def edit(self, number, body, by):
        item = self.items[number]
        item.body, item.updated = body, self.now()
        item.edits.append((by, item.updated, body))

    def block(self, number, by_issue):
        self.items[number].blockers.append(by_issue)

    def close(self, number):
        self.items[number].state = "closed"

    def comments(self, number):
        return [note.text for note in self.items[number].notes]

    def pulls(self):
        return {
            each.number: {"branch": each.branch, "state": each.state, "body": each.body, "head": self.head(each)}
            for each in self.items.values()
            if each.branch
        }

    review = talk = note

    def ci(self, number, verdict, said=""):
        head = self.head(self.items[number])
        self.items[number].job = self.jobs[head] = SimpleNamespace(
            id=next(self.ids), head=head, verdict=verdict, said=said
        )

    def squash(self, number):
        request = self.items[number]
        tree = self.git("merge-tree", "--write-tree", request.base, self.head(request))
        request.state, request.merged_as = "merged", self.git("commit-tree", "-p", request.base, "-m", "Squashed", tree)
        self.git("update-ref", f"refs/heads/{request.base}", request.merged_as)
        self.git("update-ref", "-d", f"refs/heads/{request.branch}")


class GitHub(StandIn):
    kind, path, prefix = "github", "team/app", "/api/v3/repos/team/app"
    variables = ("GH_ENTERPRISE_TOKEN", "GH_HOST")

    def limit(self, seconds):
        return Answer(403, x_ratelimit_remaining=0, x_ratelimit_reset=int(time.time() + seconds))

    def routes(self):
        return {
            r"GET ~/issues": lambda asked: [*map(self.as_issue, self.open_issues(asked.query["labels"]))],
            r"GET ~/issues/(\d+)": lambda _, number: self.as_issue(self.item(number)),
            r"GET ~/issues/(\d+)/events": self.events,
            r"GET ~/issues/(\d+)/dependencies/blocked_by": lambda _, number: [
                self.as_issue(self.item(other)) for other in self.item(number).blockers
            ],
            r"GET ~/issues/(\d+)/comments": lambda _, number: self.notes(number, on_lines=False),
            r"POST ~/issues/(\d+)/comments": lambda asked, n: {"id": self.note(n, "dev", asked.body["body"]).id},
            r"GET ~/collaborators/(\w+)/permission": lambda _, name: {
                "permission": ACCESS[name].replace("triage", "read"),
                "role_name": ACCESS[name],
            },
            r"POST /api/graphql": self.edits,
            r"GET ~/pulls": lambda asked: [
                *map(self.as_pull, self.requests(asked.query["head"].removeprefix("team:"), asked.query["base"]))
            ],
            r"POST ~/pulls": lambda asked: self.as_pull(
                self.open_request(*map(asked.body.get, ("head", "base", "title", "body")), exists=422)
            ),
            r"GET ~/pulls/(\d+)": lambda _, number: self.as_pull(self.item(number)),
            r"PATCH ~/pulls/(\d+)": lambda asked, n: (
                vars(self.item(n)).update(asked.body) or self.as_pull(self.item(n))
            ),
            r"GET ~/pulls/(\d+)/reviews": lambda _, number: [
                note | {"state": "APPROVED" if note["body"] == "LGTM" else "CHANGES_REQUESTED", "body": ""}
                for note in self.notes(number, on_lines=True)
            ],
            r"GET ~/pulls/(\d+)/comments": lambda _, number: self.notes(number, on_lines=True),
            r"GET ~/commits/(\w+)/status": lambda *_: {"state": "pending", "total_count": 0, "statuses": []},
            r"GET ~/commits/(\w+)/check-runs": self.check_runs,
            r"GET ~/actions/jobs/(\d+)/logs": self.redirect_to_log,
        }

    def as_issue(self, item):
        return {
            "number": item.number,
            "html_url": f"{self.url}/{'pull' if item.branch else 'issues'}/{item.number}",
            "title": item.title,
            "body": item.body or None,
            "user": {"login": item.by},
            "labels": [{"name": name} for name in item.labels],
            "state": "open" if item.state == "open" else "closed",
            "updated_at": item.updated,
            "issue_dependencies_summary": {"total_blocked_by": len(item.blockers)},
            **({"pull_request": {"url": "…"}} if item.branch else {}),
        }

    def as_pull(self, item):
        return self.as_issue(item) | {
            "head": {"ref": item.branch, "sha": self.head(item), "repo": {"id": 1 + item.is_fork}},
            "base": {"ref": item.base, "repo": {"id": 1}},
            "merged_at": item.merged_as and item.updated,
            # Until the merge, it names a trial merge.
            "merge_commit_sha": item.merged_as or "f" * 40,
        }

    def events(self, _, number):
        return [
            {"event": "labeled", "actor": {"login": by}, "created_at": at, "label": {"name": name}}
            for by, at, name in self.item(number).labellings
        ]

    def edits(self, asked):
        edits = reversed(self.item(asked.body["variables"]["number"]).edits)
        nodes = [{"editedAt": at, "editor": {"login": by}} for by, at, _ in edits]
        return {"data": {"repository": {"issue": {"userContentEdits": {"nodes": nodes}}}}}

    def notes(self, number, *, on_lines):
        return [
            {"id": note.id, "user": {"login": note.by}, "body": note.text}
            | ({"path": note.path, "line": note.line, "pull_request_review_id": note.id} if on_lines else {})
            for note in self.item(number).notes
            if bool(note.path) == on_lines
        ]

    def check_runs(self, asked, commit):
        def run(number, name, conclusion):
            output = dict.fromkeys(("title", "summary", "text"))
            facts = {"id": number, "name": name, "conclusion": conclusion, "html_url": f"{self.url}/runs/{number}"}
            return facts | {"output": output, "app": {"slug": "github-actions"}}

        job, runs = self.jobs.get(commit), []
        if job:
            conclusion = {"green": "success", "red": "failure"}.get(job.verdict)
            runs = [run(1, "docs", "skipped"), run(2, "build", "success"), run(job.id, "lint", conclusion)]
        raise self.paged(asked, runs, "check_runs")

    def redirect_to_log(self, _, job):
        raise Answer(302, Location=f"{self.storage.url}/{job}")


class GitLab(StandIn):
    kind, path, prefix = "gitlab", "team/sub/app", "/api/v4/projects/team%2Fsub%2Fapp"
    variables = ("GITLAB_TOKEN", "GITLAB_HOST")

    def limit(self, seconds):
        return Answer(429, "Retry later", Retry_After=seconds, RateLimit_Remaining=0)

    def paged(self, asked, items):
        answer = super().paged(asked, items)
        following = int(asked.query.get("page", 1)) + 1 if answer.headers else ""
        return Answer(200, answer.body, X_Next_Page=following)

    def routes(self):
        return {
            r"GET ~/issues": lambda asked: [*map(self.as_issue, self.open_issues(asked.query["labels"]))],
            r"GET ~/issues/(\d+)": lambda _, number: self.as_issue(self.item(number)),
            r"GET ~/issues/(\d+)/resource_label_events": lambda _, number: [
                {"action": "add", "user": self.user(by), "created_at": at, "label": {"name": name}}
                for by, at, name in self.item(number).labellings
            ],
            r"GET ~/issues/(\d+)/links": lambda _, number: [
                self.as_issue(other) | {"link_type": "blocks" if number in other.blockers else "is_blocked_by"}
                for other in self.items.values()
                if number in other.blockers or other.number in self.item(number).blockers
            ],
            r"GET ~/issues/(\d+)/notes": self.notes,
            r"POST ~/issues/(\d+)/notes": lambda asked, n: {"id": self.note(n, "dev", asked.body["body"]).id},
            r"GET ~/members/all/(\d+)": lambda _, n: {
                "access_level": 30 if [*ACCESS.values()][n - 1] == "write" else 20
            },
            r"GET ~/merge_requests": lambda asked: [
                *map(self.as_request, self.requests(asked.query["source_branch"], asked.query["target_branch"]))
            ],
            r"POST ~/merge_requests": lambda asked: self.as_request(
                self.open_request(
                    *map(asked.body.get, ("source_branch", "target_branch", "title", "description")), exists=409
                )
            ),
            r"GET ~/merge_requests/(\d+)": lambda _, n: self.as_request(self.item(n)) | self.pipeline(self.item(n)),
            r"PUT ~/merge_requests/(\d+)": self.update,
            r"GET ~/merge_requests/(\d+)/discussions": lambda asked, number: [
                {"individual_note": not note["position"], "notes": [note]} for note in self.notes(asked, number)
            ],
            r"GET ~/pipelines/(\d+)/jobs": lambda _, number: [
                {"id": number, "name": name, "allow_failure": name != "lint", "web_url": f"{self.url}/-/jobs/{number}"}
                for name in ("nightly", "fuzz", "lint")
            ],
            r"GET ~/jobs/(\d+)/trace": lambda _, number: self.job(number).said,
        }

    def user(self, name):
        return {"id": [*ACCESS].index(name) + 1, "username": name}

    def as_issue(self, item):
        return {
            "iid": item.number,
            "web_url": f"{self.url}/-/{'merge_requests' if item.branch else 'issues'}/{item.number}",
            "title": item.title,
            "description": item.body or None,
            "author": self.user(item.by),
            "labels": item.labels,
            "state": item.state.replace("open", "opened"),
            "updated_at": item.updated.replace("Z", ".000Z"),
        }

    def as_request(self, item):
        projects = {"source_project_id": 1 + item.is_fork, "target_project_id": 1, "target_branch": item.base}
        commits = {"sha": self.head(item), "merge_commit_sha": None, "squash_commit_sha": item.merged_as}
        return self.as_issue(item) | projects | commits

    def pipeline(self, item):
        """After a push it is the old one, until a new one starts."""
        if not (job := getattr(item, "job", None)):
            return {"head_pipeline": None}
        status = {"green": "success", "red": "failed"}.get(job.verdict, "running")
        return {"head_pipeline": {"id": job.id, "sha": job.head, "ref": item.branch, "status": status, "web_url": "…"}}

    def update(self, asked, number):
        item = self.item(number)
        item.body = asked.body.get("description", item.body)
        item.state = "closed" if asked.body.get("state_event") == "close" else item.state
        return self.as_request(item)

    def notes(self, _, number):
        def note(identity, by, body, at, position=None):
            facts = {"id": identity, "author": self.user(by), "body": body, "updated_at": at}
            return facts | {"system": not identity, "resolved": False, "position": position}

        item = self.item(number)
        told = {True: "marked the checklist item **A** as completed", False: "changed the description"}
        return [note(0, by, told["- [x]" in body], at) for by, at, body in item.edits] + [
            note(each.id, each.by, each.text, each.at, each.path and {"new_path": each.path, "new_line": each.line})
            for each in item.notes
        ]
