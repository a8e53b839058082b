"""GitHub and GitHub Enterprise."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from andon.project.forges.address import Address
from andon.project.forges.client import Client, ForgeBusy
from andon.project.forges.forge import Act, Issue, Job, Person, Remark, Request, Verdict, moment, place

WRITING = ("write", "admin", "owner")
_ASKING = ("COMMENTED", "CHANGES_REQUESTED", "COMMENT", "REQUEST_CHANGES")
"""The states of a review that does not approve: GitHub's, then Gitea's."""
_EDITS = """query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
  issue(number: $number) { userContentEdits(first: 100) { nodes { editedAt editor { login } } } }
} }"""
"""The newest come first."""
_VERDICTS: dict[str | None, Verdict] = {
    **dict.fromkeys(("success", "neutral", "skipped", "warning"), "green"),
    **dict.fromkeys(("failure", "error", "timed_out", "startup_failure"), "red"),
}
"""A job that was cancelled, or that waits for someone's leave, says nothing of the change."""


class GitHub:
    def __init__(self, address: Address, token: str, login: str) -> None:
        *folders, self._owner, self._name = address.path.split("/")
        api = self._api_of(address.host, "".join(f"/{folder}" for folder in folders))
        self._api = Client(f"{address.scheme}://{api}", f"repos/{self._owner}/{self._name}", token, login)
        self._graphql = "/../graphql" if api.endswith("/v3") else "/graphql"

    def _api_of(self, host: str, folder: str) -> str:
        return f"api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{host}{folder}/api/v3"

    def _list(self, path: str, **options: Any) -> Iterator[Any]:
        return self._api.pages(path, **options)

    def probe(self) -> None:
        self._api.get("labels")

    def issues(self, label: str) -> Iterable[Issue]:
        return map(as_issue, self._list("issues", state="open", labels=label))

    def issue(self, number: int) -> Issue | None:
        found = self._api.get(f"issues/{number}", absent=(404, 410))
        return as_issue(found) if found else None

    def history(self, issue: Issue) -> Iterator[Act]:
        for event in self._list(f"issues/{issue.number}/events"):
            if event["event"] in ("labeled", "renamed"):
                label = event["label"]["name"] if event["event"] == "labeled" else None
                yield Act(person(event["actor"]), moment(event["created_at"]), label)
        # Only the author and those with write access can edit the text, and only GraphQL tells of it.
        if not self.can_write(issue.author):
            variables = {"owner": self._owner, "name": self._name, "number": issue.number}
            answer = self._api.send("POST", self._graphql, query=_EDITS, variables=variables)
            if errors := answer.get("errors"):
                said = str(errors[0].get("message"))
                raise ForgeBusy(f"GitHub does not say who edited #{issue.number}.", "Try again.", output=said)
            for edit in answer["data"]["repository"]["issue"]["userContentEdits"]["nodes"]:
                yield Act(person(edit["editor"]), moment(edit["editedAt"]))

    def blockers(self, issue: Issue) -> Iterable[Issue]:
        return map(as_issue, self._list(f"issues/{issue.number}/dependencies/blocked_by", absent=(404,)))

    def can_write(self, person: Person) -> bool:
        return grants_writing(self._permission(person, absent=(404,)))

    def _permission(self, person: Person, absent: tuple[int, ...]) -> Any:
        return self._api.get(f"collaborators/{quote(person.name, '')}/permission", absent) if person.name else {}

    def comments(self, issue: int) -> Iterable[str]:
        return (comment["body"] or "" for comment in self._list(f"issues/{issue}/comments"))

    def comment(self, issue: int, text: str) -> None:
        self._api.send("POST", f"issues/{issue}/comments", body=text)

    def requests(self, branch: str, base: str) -> Iterable[Request]:
        found = self._list("pulls", state="all", head=f"{self._owner}:{branch}", base=base)
        return (as_request(each) for each in found if is_own(each) and each["head"]["ref"] == branch)

    def request(self, number: int) -> Request:
        return as_request(self._api.get(f"pulls/{number}"))

    def open(self, branch: str, base: str, title: str, text: str) -> Request:
        return as_request(self._api.send("POST", "pulls", head=branch, base=base, title=title, body=text))

    def describe(self, request: int, text: str) -> None:
        self._api.send("PATCH", f"pulls/{request}", body=text)

    def close(self, request: int) -> None:
        self._api.send("PATCH", f"pulls/{request}", state="closed")

    def jobs(self, request: int, commit: str) -> Iterator[Job]:
        yield from self._statuses(commit, "state")
        # A fine-grained token may not be allowed to read these.
        runs = list(self._list(f"commits/{commit}/check-runs", within="check_runs", absent=(403,)))
        # When one job of a matrix fails, Actions cancels the others, and nothing more will come of them.
        has_failed = any(_VERDICTS.get(run["conclusion"]) == "red" for run in runs)
        for run in (run for run in runs if not (has_failed and run["conclusion"] in ("cancelled", "stale"))):
            said = "\n".join(filter(None, (*map(run["output"].get, ("title", "summary", "text")), run["html_url"])))
            is_action = (run.get("app") or {}).get("slug") == "github-actions"
            log = f"actions/jobs/{run['id']}/logs" * is_action
            yield Job(f"run-{run['id']}", run["name"], _VERDICTS.get(run["conclusion"], "pending"), said, log)

    def _statuses(self, commit: str, key: str) -> Iterator[Job]:
        for status in self._list(f"commits/{commit}/status", within="statuses"):
            said = "\n".join(filter(None, (status["description"], status["target_url"])))
            yield Job(f"{commit[:12]}-{status['id']}", status["context"], _VERDICTS.get(status[key], "pending"), said)

    def log(self, job: Job) -> str:
        return self._api.tail(job.log) if job.log else ""

    def remarks(self, request: int) -> Iterator[Remark]:
        reviews: list[Any] = []
        for review in self._list(f"pulls/{request}/reviews"):
            if review["state"] == "APPROVED":
                reviews = [each for each in reviews if person(each["user"]) != person(review["user"])]
            elif review["state"] in _ASKING and not review.get("dismissed"):
                reviews.append(review)
        for review in reviews:
            yield Remark(f"review-{review['id']}", person(review["user"]), review["body"] or "")
        for line, comment in self._on_lines(request, reviews):
            yield Remark(
                f"line-{comment['id']}", person(comment["user"]), comment["body"], place(comment["path"], line)
            )
        for comment in self._list(f"issues/{request}/comments"):
            yield Remark(f"talk-{comment['id']}", person(comment["user"]), comment["body"] or "", is_review=False)

    def _on_lines(self, request: int, reviews: list[Any]) -> Iterator[tuple[int | None, Any]]:
        sent = {review["id"] for review in reviews}
        for comment in self._list(f"pulls/{request}/comments") if sent else ():
            if comment["pull_request_review_id"] in sent:
                yield comment.get("line") or comment.get("original_line"), comment


def person(user: Any) -> Person:
    return Person(user["login"]) if user else Person()


def grants_writing(permission: Any) -> bool:
    return bool(permission and permission["permission"] in WRITING)


def is_own(request: Any) -> bool:
    return bool((request["head"]["repo"] or {}).get("id") == request["base"]["repo"]["id"])


def as_issue(issue: Any) -> Issue:
    is_dropped = issue.get("state_reason") in ("not_planned", "duplicate")
    return Issue(
        issue["number"],
        issue["html_url"],
        issue["title"],
        issue["body"] or "",
        person(issue["user"]),
        tuple(label["name"] for label in issue["labels"] or ()),
        "todo" if issue["state"] == "open" else "dropped" if is_dropped else "done",
        moment(issue["updated_at"]),
        bool(issue.get("pull_request")),
        (issue.get("issue_dependencies_summary") or {}).get("total_blocked_by") != 0,
    )


def as_request(request: Any) -> Request:
    number, url, head, base = request["number"], request["html_url"], request["head"]["sha"], request["base"]["ref"]
    if request["merged_at"]:
        # The API's version of 2026 has no such field.
        return Request(number, url, "merged", head, base, request.get("merge_commit_sha") or "")
    return Request(number, url, request["state"], head, base)
