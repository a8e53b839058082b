"""What each address shows. A page only reads."""

import itertools
import time
from collections.abc import Callable
from datetime import date, timedelta

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from andon.api import inbox, logs, planning, reading, stats, status, timeline, watching
from andon.api.session import Session
from andon.board import charts, drafts
from andon.board.desk import Desk
from andon.board.diffs import SHORT, Painter
from andon.board.rendering import render
from andon.core.errors import AndonError, UsageError, in_words
from andon.core.stats import Tally, Waits

_MOST_ROWS, _MOST_WAVES, _DAYS = 200, 30, 14


class Visit:
    def __init__(self, desk: Desk, session: Session, request: Request) -> None:
        self.desk, self.session = desk, session
        self.path, self.query = request.path_params, request.query_params
        self.is_refresh = "live" in self.query
        """Then the page takes only its parts that are marked data-live, and the rest need not be made."""
        self.items, self.live = inbox.items(self.session), status.live_waves(self.session)

    def page(self, template: str, **values: object) -> str:
        # The link is how a browser first comes to this board.
        kept = drafts.kept(self.desk.state) if "secret" in self.query else {}
        values["hold_ups"] = status.hold_ups(status.errands(self.session))
        return render(template, items=self.items, live=self.live, notices=self.desk.notices, drafts=kept, **values)


def _inbox(visit: Visit) -> str:
    session, shown = visit.session, visit.items[:_MOST_ROWS]
    glances = visit.desk.glances(session, (item.standing for item in shown))
    return visit.page(
        "inbox.html",
        groups=[(kind, list(items)) for kind, items in itertools.groupby(shown, lambda item: item.kind)],
        more=len(visit.items) - len(shown),
        glances=glances,
        detail=lambda item: status.detail(session, item.standing),
        waves=[watching.summary(session, wave) for wave in visit.live or session.records.all_waves(most=1)],
        working=[watching.watch(session, each) for each in session.records.unsettled() if each.is_active],
    )


def _run(visit: Visit) -> str:
    watched = _watched(visit)
    dossier = None if visit.is_refresh else inbox.dossier(visit.session, watched.run.id)
    if dossier and dossier.actions and dossier.reading.standing != watched.standing:
        # It came to rest between the two readings, and its page would call itself stale.
        watched, dossier = _watched(visit), inbox.dossier(visit.session, watched.run.id)
    ids = [item.id for item in visit.items]
    later = ids[ids.index(watched.run.id) + 1 :] if watched.run.id in ids else ids
    files = (*dossier.files, *(dossier.revision.files if dossier.revision else ())) if dossier else ()
    is_short = sum(len(hunk.lines) for file in files for hunk in file.hunks) <= SHORT
    painter = Painter(is_split="split" in visit.query, in_full=is_short or "colour" in visit.query)
    following = next(iter(later), None)
    return visit.page("run.html", w=watched, dossier=dossier, painter=painter, following=following)


def _run_log(visit: Visit) -> str:
    watched = _watched(visit)
    attempts = {str(each.address): each for each in watched.run.attempts}
    chosen = attempts.get(visit.query.get("of", "")) or next(reversed(attempts.values()), None)
    tails = logs.of_attempt(visit.session, watched.run, chosen) if chosen else {}
    return visit.page("run_log.html", w=watched, chosen=chosen, logs=tails)


def _watched(visit: Visit) -> watching.Watched:
    return watching.watch(visit.session, watching.standing_of(visit.session, visit.path["run"]))


def _wave_list(visit: Visit) -> str:
    waves = dict.fromkeys([*visit.live, *visit.session.records.all_waves(most=_MOST_WAVES)])
    return visit.page("waves.html", waves=[watching.summary(visit.session, wave) for wave in waves])


def _wave(visit: Visit) -> str:
    session, tab = visit.session, visit.query.get("tab", "flows")
    wave = watching.wave_of(session, visit.path["wave"])
    tracks = timeline.tracks(session, wave)
    rows = [(each.watched.standing.ticket, each.tally, each.waited) for each in tracks]
    return visit.page(
        "wave.html",
        s=watching.summary(session, wave),
        tab=tab,
        tracks=tracks,
        glances=visit.desk.glances(session, (each.watched.standing for each in tracks)),
        axis=charts.Axis.over(stretch for track in tracks for stretch in track.stretches if stretch.kind != "held"),
        charts=charts.of(rows),
        log=logs.of_wave(session, wave) if tab == "log" else "",
    )


def _costs(visit: Visit) -> str:
    if visit.is_refresh:
        return visit.page("costs.html", charts=[], landed=0, days=_DAYS)
    days = [date.today() - timedelta(ago) for ago in reversed(range(_DAYS))]
    report = stats.waits(visit.session, time.mktime(days[0].timetuple()), everywhere=True)
    rows = []
    for day in days:
        waits, tally = report.days.get(day.isoformat(), (Waits(), Tally()))
        rows.append((f"{day:%b} {day.day}", tally, sum(wait.event.seconds for wait in waits.each)))
    return visit.page(
        "costs.html", charts=charts.of(rows), landed=sum(tally.landed for _, tally, _ in rows), days=_DAYS
    )


def _start(visit: Visit) -> str:
    known = watching.projects(visit.session)
    project = visit.query.get("project") if visit.query.get("project") in known else next(iter(known), None)
    tickets, fault = [], ""
    if project and not visit.is_refresh:
        try:
            with visit.desk.session(project) as session:
                tickets = [row for plan in planning.plans(session) for row in planning.rows(session, plan)]
        except UsageError as error:
            fault = error.in_full()
    tickets = [row for row in tickets if row.state in ("ready", "blocked")]
    return visit.page("start.html", projects=known, project=project, tickets=tickets, fault=fault)


def _nowhere(_: Visit) -> str:
    raise UsageError("There is no such page.")


def crashed(_: Request, error: Exception) -> Response:
    fault = (
        in_words(error) if isinstance(error, AndonError) else "A fault in andon. The board's terminal has its trace."
    )
    return HTMLResponse(render("fault.html", items=[], live=[], notices=[], hold_ups={}, fault=fault), 500)


def routes(desk: Desk) -> list[Route]:
    def route(path: str, page: Callable[[Visit], str]) -> Route:
        def endpoint(request: Request) -> Response:
            with desk.session() as session:
                visit = Visit(desk, session, request)
                try:
                    return HTMLResponse(page(visit))
                except (AndonError, OSError) as error:
                    code = 404 if isinstance(error, UsageError) else 500
                    return HTMLResponse(visit.page("fault.html", fault=in_words(error)), code)

        return Route(path, endpoint)

    def capture(request: Request) -> Response:
        run, file = request.path_params["run"], request.query_params.get("file", "")
        with desk.session() as session:
            png = reading.picture(session, session.records.runs[run], file) if run in session.records.runs else None
        return Response(png, 200 if png else 404, media_type="image/png")

    return [
        Route("/runs/{run}/capture", capture),
        route("/", _inbox),
        route("/runs/{run}", _run),
        route("/runs/{run}/log", _run_log),
        route("/waves", _wave_list),
        route("/waves/{wave}", _wave),
        route("/costs", _costs),
        route("/start", _start),
        route("/{rest:path}", _nowhere),
    ]
