"""GitLab, where a pull request is a merge request."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from andon.project.forges.address import Address
from andon.project.forges.client import Client
from andon.project.forges.forge import Act, Issue, Job, Person, Remark, Request, moment, place

_DEVELOPER = 30
"""The lowest role that can push."""
_EDIT = re.compile(r"description|title|^marked the (checklist item|task) ")
"""In GitLab's own notes. Of an edit that also ticks a box, only the tick is noted."""


class GitLab:
    def __init__(self, address: Address, token: str, login: str) -> None:
        api = f"{address.scheme}://{address.host}/api/v4"
        self._api = Client(api, f"projects/{quote(address.path, '')}", token, login)

    def probe(self) -> None:
        self._api.get("labels")

    def issues(self, label: str) -> Iterable[Issue]:
        return map(_issue, self._api.pages("issues", state="opened", labels=label))

    def issue(self, number: int) -> Issue | None:
        found = self._api.get(f"issues/{number}", absent=(404,))
        return _issue(found) if found else None

    def history(self, issue: Issue) -> Iterator[Act]:
        for event in self._api.pages(f"issues/{issue.number}/resource_label_events"):
            if event["action"] == "add" and event["label"]:
                yield Act(_person(event["user"]), moment(event["created_at"]), event["label"]["name"])
        for note in self._api.pages(f"issues/{issue.number}/notes"):
            if note["system"] and _EDIT.search(note["body"]):
                yield Act(_person(note["author"]), moment(note["updated_at"]))

    def blockers(self, issue: Issue) -> Iterable[Issue]:
        links = self._api.pages(f"issues/{issue.number}/links")
        return (_issue(link) for link in links if link["link_type"] == "is_blocked_by")

    def can_write(self, person: Person) -> bool:
        member = self._api.get(f"members/all/{person.id}", absent=(404,))
        return bool(member) and member["access_level"] >= _DEVELOPER

    def comments(self, issue: int) -> Iterable[str]:
        return (note["body"] for note in self._api.pages(f"issues/{issue}/notes"))

    def comment(self, issue: int, text: str) -> None:
        self._api.send("POST", f"issues/{issue}/notes", body=text)

    def requests(self, branch: str, base: str) -> Iterable[Request]:
        found = self._api.pages("merge_requests", source_branch=branch, target_branch=base)
        return (_request(each) for each in found if each["source_project_id"] == each["target_project_id"])

    def request(self, number: int) -> Request:
        return _request(self._api.get(f"merge_requests/{number}"))

    def open(self, branch: str, base: str, title: str, text: str) -> Request:
        branches = {"source_branch": branch, "target_branch": base}
        return _request(self._api.send("POST", "merge_requests", **branches, title=title, description=text))

    def describe(self, request: int, text: str) -> None:
        self._api.send("PUT", f"merge_requests/{request}", description=text)

    def close(self, request: int) -> None:
        self._api.send("PUT", f"merge_requests/{request}", state_event="close")

    def jobs(self, request: int, commit: str) -> Iterator[Job]:
        found = self._api.get(f"merge_requests/{request}")
        if not (pipeline := found.get("head_pipeline")):
            return
        name, status = f"pipeline-{pipeline['id']}", pipeline["status"]
        # A pipeline on the merged result has a commit of its own.
        is_current = found["sha"] == commit and (pipeline["sha"] == commit or pipeline["ref"].endswith("/merge"))
        if not is_current or status != "failed":
            yield Job(name, "pipeline", "green" if is_current and status in ("success", "skipped") else "pending")
            return
        jobs = self._api.pages(f"pipelines/{pipeline['id']}/jobs", scope="failed")
        failed = [
            Job(f"job-{job['id']}", job["name"], "red", job["web_url"], f"jobs/{job['id']}/trace")
            for job in jobs
            if not job["allow_failure"]
        ]
        yield from failed or [Job(name, "pipeline", "red", pipeline["web_url"])]

    def log(self, job: Job) -> str:
        return self._api.tail(job.log) if job.log else ""

    def remarks(self, request: int) -> Iterator[Remark]:
        for discussion in self._api.pages(f"merge_requests/{request}/discussions"):
            for note in discussion["notes"]:
                if not note["system"] and not note.get("resolved"):
                    at = note.get("position") or {}
                    where = place(at.get("new_path") or "", at.get("new_line") or at.get("old_line"))
                    is_thread = not discussion["individual_note"]
                    yield Remark(f"note-{note['id']}", _person(note["author"]), note["body"], where, is_thread)


def _person(user: Any) -> Person:
    return Person(user["username"], user["id"]) if user else Person()


def _issue(issue: Any) -> Issue:
    return Issue(
        issue["iid"],
        issue["web_url"],
        issue["title"],
        issue["description"] or "",
        _person(issue["author"]),
        tuple(issue["labels"]),
        "todo" if issue["state"] == "opened" else "done",
        moment(issue["updated_at"]),
    )


def _request(request: Any) -> Request:
    number, url, head, base = request["iid"], request["web_url"], request["sha"], request["target_branch"]
    if request["state"] == "merged":
        merged_as = request["merge_commit_sha"] or request["squash_commit_sha"] or head
        return Request(number, url, "merged", head, base, merged_as)
    # It is `locked` for the moment that a merge takes.
    return Request(number, url, "closed" if request["state"] == "closed" else "open", head, base)
