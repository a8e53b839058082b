"""The agent step: one call in the sandbox, and what git says that it changed."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from andon.agents.agent import Call, Launch, Reply, Watcher
from andon.core.change import HOME, Change, Span, fingerprint, is_empty
from andon.core.requests import Request
from andon.core.results import Result
from andon.core.text import listed
from andon.core.units import Usage, seconds
from andon.core.values import variables
from andon.environment.room import DependencyError
from andon.sandbox.job import Exit, Job, Mount, Network
from andon.steps import captures, reports, secrets
from andon.steps.brief import brief, follow_up
from andon.steps.check import still_marked
from andon.steps.confinement import confine
from andon.steps.perimeter import undo_trespasses
from andon.steps.workshop import Workshop
from andon.system.faults import fault_point
from andon.system.files import make_folder, write, write_atomically
from andon.system.tasks import blocking, blocking_unless

BRIEF = "brief.md"
"""In a call's folder, from the moment when it may cost something."""
_INSIDE = Path("/run/andon/call")
_LONGEST_VARIABLE = 16_000
_IDLE, _WRITING, _READING = "20m", "45m", "25m"


def time_limit(request: Request) -> str:
    own = request.agent.timeout
    return own or request.step.timeout or (_WRITING if request.step.is_writer else _READING)


def describe_call(shop: Workshop, request: Request) -> Call:
    role, folder = request.step.agent or "", shop.folder(request.run, request.continues or request.address) / "call"
    return Call(
        role=role,
        ticket=request.ticket.id,
        step=request.address.name,
        number=request.number,
        model=request.model,
        effort=request.effort,
        writes=request.step.is_writer,
        schema=reports.schema(request.step, request.is_held_to_seal),
        instructions=request.sites[HOME].instructions,
        folder=folder,
        folder_inside=shop.sandbox(request.sites[HOME]).inside(Mount(folder, _INSIDE, "write")),
        continues=bool(request.continues) and shop.agent(request.agent).can_continue(folder),
    )


async def perform(shop: Workshop, request: Request, watcher: Watcher) -> Result:
    return await conclude(shop, request, *await make_call(shop, request, watcher))


async def make_call(shop: Workshop, request: Request, watcher: Watcher) -> tuple[Reply, Change]:
    call, folder = describe_call(shop, request), shop.folder(request.run, request.address)
    settings = request.agent
    make_folder(folder)
    make_folder(call.folder)

    # The brief has them all, and the system bounds a variable's size.
    values = request.inputs | ({"component": request.component} if request.component else {})
    short_inputs = {name: text for name, text in variables(values).items() if len(text) < _LONGEST_VARIABLE}
    async with shop.rooms(request.sites, request.change, "agent") as rooms:
        seen, setting = await confine(request, rooms[HOME], folder) if request.is_confined else (request, "")
        if call.continues:
            text = follow_up(request)
        else:
            has_no_diff = is_empty(seen.change) and not seen.sources
            text = await blocking_unless(has_no_diff, brief, seen, shop.checkouts, setting)
            text += captures.section(shop, request)
        write(stdin := folder / BRIEF, text.encode())

        async def launch(program: Launch) -> Exit:
            job = Job(
                program.argv,
                rooms[HOME].files,
                folder / "output.log",
                seconds(time_limit(request)),
                mounts=(Mount(call.folder, _INSIDE, "write"), *captures.mounts(shop, request).values()),
                env={**short_inputs, **program.env},
                tools=program.tools,
                network=Network(provider=program.provider),
                stdin=stdin,
                idle_timeout=seconds(settings.idle or _IDLE),
                on_line=program.on_line,
            )
            return await rooms[HOME].run(job)

        written = {name: room.workspace for name, room in rooms.items() if call.writes}
        for name, workspace in written.items():
            narrowed = seen.change[name].tip.tree if seen.change[name] != request.change[name] else None
            workspace.claim(request.branch, request.change[name].tip, narrowed, request.settings.openings.disk)
        reply = await shop.agent(settings).call(call, launch, watcher)
        save_reply(shop, request, reply)
        fault_point("call.replied")
        message = f"{request.ticket.id}: {request.address}"
        change = request.change | {
            name: Span(request.change[name].start, await blocking(workspace.save, message))
            for name, workspace in written.items()
        }
        fault_point("call.committed")
    return reply, change


def save_reply(shop: Workshop, request: Request, reply: Reply) -> None:
    make_folder(folder := shop.folder(request.run, request.address))
    write_atomically(f"{folder}/reply.json", msgspec.json.encode(reply))


def saved_reply(shop: Workshop, request: Request) -> Reply | None:
    saved = shop.folder(request.run, request.address) / "reply.json"
    return msgspec.json.decode(saved.read_bytes(), type=Reply) if saved.exists() and saved.stat().st_size else None


async def salvage(shop: Workshop, request: Request) -> Change:
    """Commits what a call that was cut off has left, and gives the content that its branch then holds."""
    change = dict(request.change)
    for name, site in request.sites.items() if request.step.changes_content else ():
        checkout = shop.checkouts[site.root]
        await blocking(checkout.pool.salvage, request.branch)
        if branch := checkout.repository.branch(request.branch):
            change[name] = Span(change[name].start, branch.tip)
    return change


async def conclude(shop: Workshop, request: Request, reply: Reply | None, change: Change) -> Result:
    has_begun = reply or (shop.folder(request.run, request.address) / BRIEF).exists()
    result = _read(request, reply) if has_begun else Result("interrupted")
    if not request.step.is_writer:
        return result
    policed = await blocking(undo_trespasses, shop, request, change)
    fault_point("call.policed")
    change, trespasses, outcome, detail = policed.change, policed.trespasses, result.outcome, result.detail
    is_for_a_change = not (request.step.outputs or request.step.accept)
    if policed.breaches and outcome != "referred":
        outcome, paths = "seal", ", ".join(listed(policed.breaches, 10))
        detail = f"The {request.step.agent} ({request.address}) changed what is sealed, which was undone: {paths}."
    elif trespasses:
        outcome = "perimeter"
        detail = (
            f"The {request.step.agent} wrote where it may not, which was undone: {', '.join(listed(trespasses, 10))}."
        )
    elif policed.flood:
        outcome, detail = "resources", f"{policed.flood}\nIf they belong there, raise `sandbox.disk` in andon.yaml."
    elif outcome == "done" and request.must_settle and (marked := await blocking(still_marked, shop, request, change)):
        outcome, detail = "conflict", marked
    elif outcome == "done" and is_empty(change) and is_for_a_change:
        outcome, detail = "no-change", f"The {request.step.agent} reported done, and git sees no change."
    elif outcome in ("done", "install"):
        is_same = fingerprint(change) == fingerprint(request.change)
        if outcome == "done" and is_same and is_for_a_change and not request.continues:
            outcome = "unchanged"
        try:
            for name, site in request.sites.items():
                change[name] = await shop.environment(site).lock_dependencies(change[name], request.branch)
        except DependencyError as error:
            outcome, detail = "dependencies", f"{error.cause}\n\n{error.output[-4000:]}"
    seal = None if policed.seal == request.seal else policed.seal
    return replace(result, outcome=outcome, detail=detail, change=change, seal=seal)


def _read(request: Request, reply: Reply | None) -> Result:
    # The proxy meters a CLI. Any other program is taken at its word, and one that gives none has an unknown cost.
    is_metered = not request.step.is_call or not request.agent.command
    claimed = reports.claimed_usage(reply.report if reply else None)
    usage = None if is_metered else Usage(claimed.tokens, usd=claimed.usd)
    if not reply:
        return Result("interrupted", usage=usage)
    # Its words go into commit messages, pull requests and notices.
    reply = secrets.hidden_in(reply, secrets.carried_into(request.sites))
    result = Result(reply.ending, reply.detail, usage=usage, usd=reply.usd, resets_at=reply.resets_at)
    if reply.ending != "reported":
        return result
    try:
        report, outputs = reports.read_report(reply.report, request.step)
    except (ValueError, RecursionError) as error:
        return replace(result, outcome="no-report", detail=f"The report is malformed: {error}.")
    outcome, detail = reports.outcome_of(report, request.is_held_to_seal)
    return replace(result, outcome=outcome, detail=detail, report=report, outputs=outputs)
