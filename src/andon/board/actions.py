"""What the buttons do. Whatever may take long is typed, as the command that it is, by a process of its own."""

from collections.abc import Callable
from typing import Literal
from urllib.parse import quote

import msgspec
from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from andon.api import inbox, reading, signing, status, steering, watching
from andon.api.errands import saying
from andon.api.session import Session
from andon.api.ways import Way, more
from andon.board import drafts
from andon.board.desk import Desk
from andon.core import events as e
from andon.core.errors import AndonError, Refusal, UsageError, in_words
from andon.core.wave import WaveResumed, WaveStarted

_LARGEST_FORM = 1 << 20


class Comment(Struct):
    path: str
    line: int
    is_removed: bool
    code: str
    text: str

    def __str__(self) -> str:
        place = f"{self.path}, removed line {self.line}" if self.is_removed else f"{self.path}:{self.line}"
        # A note's first words can say where work restarts, so they must not be a name that an agent chose.
        return f"At {place}\n> {self.code.strip()[:200]}\n{self.text.strip()}"


class Form(Struct):
    version: str = ""
    fingerprint: str = ""
    text: str = ""
    overrule: str | None = None
    comments: list[Comment] = []
    project: str = ""
    tickets: list[str] = []
    budget: str = ""
    jobs: str = ""
    draws: str = ""
    key: str = ""


class Deed(Struct):
    said: str = ""
    go: str | None = None
    """The page to show next. {} stands for the stream in which `awaited` came."""
    folder: str = ""
    words: list[str] = []
    """The command that is still to be typed there."""
    awaited: type[e.Event] | None = None
    """The event that shows that it was not refused."""
    stream: str = ""
    lands: Literal["soon", "now"] | None = None


def _on_run(desk: Desk, form: Form, run: str, verb: str) -> Deed:
    with desk.session() as session:
        project = watching.standing_of(session, run).project
    with desk.session(project) as session:
        return _decide(session, form, run, verb)


def _decide(session: Session, form: Form, run: str, verb: str) -> Deed:
    standing = watching.standing_of(session, run)
    watched, name = watching.watch(session, standing), standing.ticket
    # Dropping is meant for a run that moves, and loses nothing.
    if form.version != watched.version and verb != "drop":
        raise Refusal(f"{name} has changed since this page showed it, so nothing was done.", "Read it again.")

    def errand(said: str, awaited: type[e.Event], *words: str) -> Deed:
        return Deed(f"{name} {said}", _following(session, run), standing.project, list(words), awaited, run)

    match verb:
        case "shown":
            if (read := reading.read(session, run)).fingerprint == form.fingerprint:
                reading.mark_shown(session, read)
            return Deed()
        case "sign":
            signing.sign(session, run, form.fingerprint, overrule=form.overrule)
            soon = "It lands with the next that you sign, or in a minute." * _more_to_sign(session, standing.project)
            said = f"{name} is signed. {status.detail(session, watching.standing_of(session, run)) or soon}"
            return Deed(said.strip(), _following(session, run), standing.project, lands="soon")
        case "revise":
            note = "\n\n".join(filter(None, [form.text.strip(), *map(str, form.comments)]))
            return errand("is sent back.", e.Revised, *saying(verb, run, _worded(note)))
        case "reject":
            return errand("is rejected. Its branch stays.", e.Rejected, *saying(verb, run, _worded(form.text)))
        case "answer":
            return errand("goes on with your answer.", e.Answered, *saying(verb, run, _worded(form.text)))
        case "drop":
            steering.drop(session, [session.name(standing.project, name)], standing.wave)
            return Deed(f"{name} is dropped. A call under way finishes first, and its work is kept.")
        case "check":
            # A page that was shown before the run took the edit in would be stale at once.
            awaited = (WaveResumed, standing.wave) if standing.state == "signed" else (e.Moved, run)
            return Deed(f"{name} goes on.", None, standing.project, ["resume", run], *awaited)
        case "go-on":
            return _go_on(watched.way, form, standing.project)
    raise UsageError(f"A run cannot '{verb}'.")


def _on_wave(desk: Desk, form: Form, wave: str, verb: str) -> Deed:
    with desk.session() as session:
        found = watching.summary(session, watching.wave_of(session, wave))
        if verb == "stop":
            steering.stop(session, wave)
            return Deed(f"{wave} stops once its calls under way have finished.")
    folder = found.wave.started.folder
    match verb:
        case "top-up":
            words = ["resume", f"--budget={more(form.budget)}", "--", wave]
            return Deed(f"{wave} has {form.budget} more.", None, folder, words, WaveResumed, wave)
        case "go-on":
            return _go_on(found.way, form, folder)
    raise UsageError(f"A wave cannot '{verb}'.")


def _go_on(way: Way | None, form: Form, folder: str) -> Deed:
    """Types what andon itself suggests. The page chooses nothing but the amount."""
    if way and way.verb == "merge":
        return Deed("Landing what is signed.", None, folder, lands="now")
    if not way or way.verb not in ("resume", "top-up"):
        raise Refusal("There is nothing to resume.")
    return Deed("It goes on.", None, folder, way.typed(form.budget), WaveResumed)


def _start(desk: Desk, form: Form, verb: str) -> Deed:
    with desk.session() as session:
        if form.project not in watching.projects(session):
            raise UsageError("The board knows no such project.", "Start the board in it.")
    options = [f"--{name}={value}" for name, value in (("budget", form.budget), ("jobs", form.jobs)) if value]
    options += ["--continue"] * bool(form.draws)
    if verb == "wave" and not (form.tickets or form.draws):
        raise UsageError("No ticket is chosen.", "Tick at least one.")
    words = ["wave", *options, "--", *form.tickets] if verb == "wave" else ["run", *options, "--", _worded(form.text)]
    return Deed("Started.", "/waves/{}", form.project, words, WaveStarted)


def _dismiss(desk: Desk, _: Form) -> Deed:
    desk.notices.clear()
    return Deed()


def _keep_draft(desk: Desk, form: Form) -> Deed:
    drafts.keep(desk.state, form.key, form.text)
    return Deed()


def _following(session: Session, run: str) -> str:
    """The next item that takes a decision, after this one and then from the top."""
    ids = [item.id for item in inbox.items(session) if item.kind in ("sign", "question", "stopped") or item.id == run]
    at = ids.index(run) if run in ids and session.records.runs[run].state != "signed" else -1
    return next((f"/runs/{each}" for each in ids[at + 1 :] + ids if each != run), "/")


def _more_to_sign(session: Session, project: str) -> bool:
    return any(each.awaits_signature and each.project == project for each in session.records.unsettled())


def _worded(text: str) -> str:
    if not text.strip():
        raise UsageError("It has no words.", "Say it in a few words.")
    return text


async def _carry_out(desk: Desk, deed: Deed) -> dict[str, str | None]:
    stream = ""
    if deed.folder:
        with desk.session(deed.folder) as session:
            if deed.awaited:
                errand = desk.send(session, deed.words)
                stream = await errand.recorded(deed.awaited, deed.stream, unless=desk.is_closing)
                desk.follow(errand)
            if deed.lands:
                desk.land_soon(session, deed.folder)
            if deed.lands == "now" or not _more_to_sign(session, deed.folder):
                desk.land(deed.folder)
    return {"said": deed.said, "go": deed.go and deed.go.format(quote(stream, safe=""))}


async def _form(request: Request) -> Form:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_FORM:
            raise UsageError("The form is over 1 MB.", "Shorten it.")
    try:
        return msgspec.json.decode(body, type=Form)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The form cannot be read: {error}.") from None


def routes(desk: Desk) -> list[Route]:
    def route(path: str, action: Callable[..., Deed]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                deed = await run_in_threadpool(action, desk, await _form(request), **request.path_params)
                return JSONResponse(await _carry_out(desk, deed))
            except (AndonError, OSError) as error:
                return JSONResponse({"fault": in_words(error)}, 400 if isinstance(error, UsageError) else 409)

        return Route(path, endpoint, methods=["POST"])

    return [
        route("/runs/{run}/{verb}", _on_run),
        route("/waves/{wave}/{verb}", _on_wave),
        route("/start/{verb}", _start),
        route("/dismiss", _dismiss),
        route("/drafts", _keep_draft),
    ]
