"""pending: all that waits for a human, and whatever else kept the night's work from landing."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

from andon.api import status as api
from andon.api.session import Session
from andon.cli.status import condition, sleepers
from andon.cli.terminal import Line, bold, clock, command, dim, paragraph, print_json, show, table
from andon.cli.wave_end import grant_lines, some, stands_with_wave, unstarted, wave_end
from andon.core.draw import way_on
from andon.core.standing import Standing
from andon.core.units import cost
from andon.core.wave import Wave

_MOST_WAVES_BACK = 10


def pending(args: Namespace) -> int:
    session = Session()
    waiting, everything = api.pending(session, everywhere=args.all), session.unsettled(everywhere=args.all)
    interrupted = [each for each in everything if each.state == "interrupted"]
    if args.json:
        lists = {"runs": waiting, "interrupted": interrupted}
        print_json({key: [api.summarise(session, each) for each in runs] for key, runs in lists.items()})
        return 0
    waves = _unfinished_waves(session, [*waiting, *interrupted], args.all)
    own = [each for each in (*waiting, *interrupted) if not (each.wave in waves and stands_with_wave(each))]
    to_sign = [each for each in own if each.awaits_signature]
    blocks = [
        *(list(wave_end(session, wave, session.records.in_wave(wave.id))) for wave in waves.values()),
        *(list(_entry(session, alike)) for alike in _alike(session, own)),
        *([list(_signatures(session, to_sign, waves))] if to_sign else []),
    ] or [[["Nothing waits for you."]]]
    for number, block in enumerate(filter(None, [*blocks, list(sleepers(session, everything))])):
        show([*[[]] * bool(number), *block])
    return 0


def _unfinished_waves(session: Session, standings: list[Standing], everywhere: bool) -> dict[str, Wave]:
    """Those that hold up a run, and those that left work undone: the last, and the last that drew from the plan."""
    records = session.records
    waves = {each.wave: records.waves[each.wave] for each in standings if stands_with_wave(each)}
    in_view = (wave for wave in records.all_waves() if everywhere or session.sees(wave))
    recent = (wave for wave in in_view if wave.has_plan)
    told: set[str] = set()
    for number, wave in enumerate(islice(recent, _MOST_WAVES_BACK)):
        if wave.draws or not number:
            left = {name for names in unstarted(session, wave).values() for name in names}
            is_cut_off = not wave.ended and not records.wave_lock(wave.id).is_held()
            if left - told or (is_cut_off and way_on(wave, records.in_wave(wave.id))):
                waves[wave.id], told = wave, left
        if wave.draws:
            break
    return {name: wave for name, wave in waves.items() if wave.has_plan}


def _alike(session: Session, standings: list[Standing]) -> list[list[Standing]]:
    """One push that failed is one entry, however many tickets it carried."""
    groups: dict[object, list[Standing]] = {}
    for each in standings:
        if not each.awaits_signature:
            groups.setdefault((each.project, each.base) if each.unpushed else each.run, []).append(each)
    return list(groups.values())


def _entry(session: Session, alike: list[Standing]) -> Iterator[Line]:
    names, last = some([session.name_of(each) for each in alike]), alike[-1]
    title = last.title if len(alike) == 1 else ""
    yield from table([[bold(names), condition(last), dim(f"since {clock(last.updated_at)}"), title]])
    if detail := api.detail(session, last):
        yield from paragraph(detail, "  ")
    if step := api.next_step(session, last):
        yield ["  ", command(step)]


def _signatures(session: Session, to_sign: list[Standing], told: dict[str, Wave]) -> Iterator[Line]:
    def row(run: Standing) -> Line:
        beneath = (session.records.standing(run.project, name) for name in run.stacked_on)
        unlanded = ", ".join(each.ticket for each in beneath if each and not each.has_landed)
        title = f"(on top of {unlanded}) " * bool(unlanded) + run.title
        return [bold(session.name_of(run)), condition(run), dim(cost(run.usage)), title]

    yield from table([row(run) for run in to_sign])
    untold = dict.fromkeys(run.wave for run in to_sign if run.wave not in told)
    grants = {grant.id: grant for wave in untold for grant in api.grants_of(session, session.records.waves[wave])}
    if over := [grant for grant in grants.values() if api.lapse(session, grant)]:
        yield from grant_lines(session, over, "  ")
    yield ["  ", command(api.next_step(session, to_sign[0]) or "" if len(to_sign) == 1 else "andon review")]
