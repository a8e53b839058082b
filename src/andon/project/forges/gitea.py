"""Gitea, whose API follows GitHub's except in what is here."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any
from urllib.parse import quote

from andon.project.forges.forge import Act, Issue, Job, Person, Request, moment
from andon.project.forges.github import WRITING, GitHub, as_issue, as_request, grants_writing, is_own, person


class Gitea(GitHub):
    def _api_of(self, host: str, folder: str) -> str:
        return f"{host}{folder}/api/v1"

    def _list(self, path: str, **options: Any) -> Iterator[Any]:
        return self._api.counted(path, **options)

    def issues(self, label: str) -> Iterable[Issue]:
        return map(as_issue, self._list("issues", state="open", labels=label, type="issues"))

    def history(self, issue: Issue) -> Iterator[Act]:
        for event in self._list(f"issues/{issue.number}/timeline"):
            # Its body is empty when the label was taken off.
            if event["type"] == "label" and event["body"] == "1" and event["label"]:
                yield Act(person(event["user"]), moment(event["created_at"]), event["label"]["name"])
            elif event["type"] == "change_title":
                yield Act(person(event["user"]), moment(event["created_at"]))
        # The API tells of no other edit, so any update may be its author's. Labelling is one too, in that very second.
        yield Act(issue.author, issue.updated_at - 0.5)

    def blockers(self, issue: Issue) -> Iterable[Issue]:
        return map(as_issue, self._list(f"issues/{issue.number}/dependencies", absent=(404,)))

    def can_write(self, person: Person) -> bool:
        if (permission := self._permission(person, absent=(403, 404))) is not None:
            return grants_writing(permission)
        # Only an administrator may ask about others. Assignees are those who can write, and teams that can only read.
        if not any(user["login"] == person.name for user in self._api.get("assignees")):
            return False
        teams, name = self._api.get("teams", absent=(405,)) or (), quote(person.name, "")
        writing = [team for team in teams if (team["units_map"] or {}).get("repo.code") in WRITING]
        if len(writing) == len(teams):
            return True
        # Only its own members see who is in a team. Whoever cannot be told from a reader counts as one.
        return any(self._api.get(f"/teams/{team['id']}/members/{name}", (403, 404)) for team in writing) or bool(
            (self._api.get(f"/users/{name}/orgs/{self._owner}/permissions", (403, 404)) or {}).get("is_owner")
        )

    def requests(self, branch: str, base: str) -> Iterator[Request]:
        """It has no filter by branch, only a look-up of one request, so any others are sought among the newer."""
        if not (first := self._api.get(f"pulls/{quote(base, '')}/{quote(branch)}", absent=(404,))):
            return
        yield as_request(first)
        for each in takewhile(lambda each: each["number"] > first["number"], self._list("pulls", state="all")):
            if is_own(each) and (each["head"]["label"], each["base"]["ref"]) == (branch, base):
                yield as_request(each)

    def jobs(self, request: int, commit: str) -> Iterator[Job]:
        return self._statuses(commit, "status")

    def _on_lines(self, request: int, reviews: list[Any]) -> Iterator[tuple[int | None, Any]]:
        for review in (review for review in reviews if review["comments_count"]):
            for comment in self._api.get(f"pulls/{request}/reviews/{review['id']}/comments"):
                if not comment["resolver"]:
                    yield comment["position"] or comment["original_position"], comment
