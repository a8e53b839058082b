"""A long journal, made of copies of a run that really happened."""

from msgspec.structs import replace

from andon.engine.records import Records


def fill_with_copies(records: Records, run: str, total: int) -> None:
    started, *rest = (event for _, event, _ in records.runs.replay(run))
    with records.transaction():
        for number in range(total - len(records.standings())):
            copy = replace(started, ticket=replace(started.ticket, id=f"OLD-{number}"), wave=f"old-{number // 10}")
            records.record(f"copy-{number}", copy, *rest)
            records.runs.known.clear()
