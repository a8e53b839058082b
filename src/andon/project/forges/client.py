"""Talks to a forge's API: paging, rate limits, retries and errors, once for all three."""

import itertools
import time
from collections.abc import Collection, Iterator
from typing import Any

import httpx

from andon.core.errors import AndonError
from andon.core.text import one_line
from andon.sandbox.proxy.outbound import open_client

_TRIES, _LONGEST_WAIT, _TIMEOUT = 3, 30, 30
_PAGE, _MOST_KEPT = 100, 500
_MOST_PAGES, _LOG_TAIL, _LONGEST_LOG = 200, 200_000, 50 << 20


class ForgeError(AndonError):
    pass


class ForgeBusy(ForgeError):
    """Worth trying again later, as it is."""

    exit_code = 4


class Client:
    def __init__(self, api: str, repository: str, token: str, login: str) -> None:
        """Paths start from `repository`, or with a slash from `api`. `login` says how to get a better token."""
        self._api, self._repository, self._token, self._login = api, repository, token, login
        self._host, self._quiet_until = httpx.URL(api).netloc.decode(), 0.0
        self._kept: dict[str, httpx.Response] = {}
        """Answers with an ETag. GitHub counts no request for what is unchanged, so many requests can be followed."""
        # httpx takes this header, and no other, off a request that is redirected to another host.
        self._http = open_client(headers={"Authorization": f"Bearer {token}", "User-Agent": "andon"}, timeout=_TIMEOUT)

    def get(self, path: str, absent: Collection[int] = (), **query: Any) -> Any:
        """None for a status in `absent`."""
        response = self._read(path, absent, query)
        return self._json(response) if response.is_success else None

    def send(self, method: str, path: str, **body: Any) -> Any:
        return self._json(self._send(method, path, json=body))

    def pages(self, path: str, absent: Collection[int] = (), within: str = "", **query: Any) -> Iterator[Any]:
        """Each page's items, or those under its key `within`. Only the query of a link is followed, never its host."""
        query = {"per_page": _PAGE, **query}
        for _ in self._bounded(path):
            if not (response := self._read(path, absent, query)).is_success:
                return
            if len(items := self._items(self._json(response), within)) >= _PAGE:
                # A full page keeps its ETag when another comes after it.
                self._kept.pop(_key(path, query), None)
            yield from items
            if link := response.links.get("next"):
                query = dict(httpx.URL(link["url"]).params)
            elif number := response.headers.get("x-next-page"):
                query |= {"page": number}
            else:
                return

    def counted(self, path: str, absent: Collection[int] = (), within: str = "", **query: Any) -> Iterator[Any]:
        """For Gitea, whose lists may have no link to a next page, or give everything whatever the page."""
        before = None
        for page in self._bounded(path):
            items = self._items(self.get(path, absent, page=page, limit=50, **query), within)
            if not items or items == before:
                return
            yield from (before := items)

    def tail(self, path: str) -> str:
        end, deadline = b"", time.monotonic() + _TIMEOUT
        try:
            with self._http.stream("GET", self._url(path), follow_redirects=True) as response:
                for chunk in response.raise_for_status().iter_bytes():
                    end = (end + chunk)[-_LOG_TAIL:]
                    if response.num_bytes_downloaded > _LONGEST_LOG or time.monotonic() > deadline:
                        break
        except httpx.HTTPError:
            return ""
        return self._scrubbed(end.decode(errors="replace"))

    def _bounded(self, path: str) -> Iterator[int]:
        yield from range(1, _MOST_PAGES + 1)
        raise ForgeError(f"{self._host} has more than {_MOST_PAGES} pages of {path}, which is more than andon reads.")

    def _url(self, path: str) -> str:
        return str(httpx.URL(f"{self._api}/").join(path[1:] if path[0] == "/" else f"{self._repository}/{path}"))

    def _read(self, path: str, absent: Collection[int], query: dict[str, Any]) -> httpx.Response:
        kept = self._kept.get(key := _key(path, query))
        headers = {"If-None-Match": kept.headers["etag"]} if kept else {}
        response = self._send("GET", path, (*absent, 304), params=query, headers=headers)
        if kept and response.status_code == 304:
            return kept
        if len(self._kept) >= _MOST_KEPT:
            self._kept.clear()
        if response.is_success and "etag" in response.headers:
            self._kept[key] = response
        return response

    def _send(self, method: str, path: str, absent: Collection[int] = (), **options: Any) -> httpx.Response:
        """A write whose answer was lost may have been carried out, so only a read is tried again."""
        is_read = method == "GET"
        for attempt in itertools.count(1):
            self._keep_quiet()
            try:
                response = self._http.request(method, self._url(path), follow_redirects=is_read, **options)
            except httpx.HTTPError as error:
                trouble = f"cannot be reached: {self._scrubbed(str(error)) or type(error).__name__}"
            else:
                if (wait := _asked_wait(response)) is not None:
                    self._quiet_until = time.time() + (wait if attempt < _TRIES else max(wait, 60))
                    continue
                if response.is_success or response.status_code in absent:
                    return response
                if not response.is_server_error:
                    raise self._refused(response)
                trouble = f"answered {response.status_code} to {method} {response.url.path}"
            if not is_read or attempt >= _TRIES:
                break
            time.sleep(attempt / 2)
        raise ForgeBusy(f"{self._host} {trouble.rstrip('.')}.", "Try again when it is back.")

    def _keep_quiet(self) -> None:
        if (wait := self._quiet_until - time.time()) > _LONGEST_WAIT:
            until = time.strftime("%H:%M", time.localtime(self._quiet_until + 59))
            raise ForgeBusy(f"{self._host} has reached its rate limit for your token.", f"Try again after {until}.")
        time.sleep(max(wait, 0))

    def _refused(self, response: httpx.Response) -> ForgeError:
        status, request = response.status_code, response.request
        if status == 401:
            return ForgeError(f"{self._host} does not accept your token: it is wrong, or has expired.", self._login)
        remedy = "Check `forge` in andon.yaml, the remote's address, and that your token may do this there."
        if response.is_redirect:
            remedy = "The repository has moved: correct the remote's address, or forge.url in andon.yaml."
        said = one_line(self._scrubbed(response.text), 300) * ("json" in response.headers.get("content-type", ""))
        return ForgeError(
            f"{self._host} answered {status} to {request.method} {request.url.path}.", remedy, output=said
        )

    def _json(self, response: httpx.Response) -> Any:
        no_api = self._no_api

        class Fields(dict[str, Any]):
            def __missing__(self, name: str) -> None:
                raise no_api(f"{response.url.path} gives no `{name}`")

        try:
            return response.json(object_hook=Fields)
        except ValueError:
            raise self._no_api() from None

    def _items(self, page: Any, within: str) -> list[Any]:
        items = (page.get(within) if within and isinstance(page, dict) else page) or []
        if not isinstance(items, list):
            raise self._no_api()
        return items

    def _no_api(self, how: str = "") -> ForgeError:
        cause = f"{self._api} does not answer as this forge's API does."
        return ForgeError(cause, "Check `forge` in andon.yaml.", output=how)

    def _scrubbed(self, text: str) -> str:
        return text.replace(self._token, "…")


def _key(path: str, query: dict[str, Any]) -> str:
    return f"{path}?{httpx.QueryParams(query)}"


def _asked_wait(response: httpx.Response) -> float | None:
    """Seconds, if this is a rate limit. GitHub also answers one with 403, and asks for a minute if it names no time."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    for prefix in ("x-ratelimit", "ratelimit"):
        if headers.get(f"{prefix}-remaining") == "0" and (reset := headers.get(f"{prefix}-reset", "")).isdecimal():
            return max(int(reset) - time.time(), 1)
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None
