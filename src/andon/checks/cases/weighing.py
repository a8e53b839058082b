"""Says of each new test whether it is proved, from a run on the base and one with the tests added."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from andon.checks.cases.case import Case
from andon.checks.cases.declared import Runs
from andon.checks.cases.reasons import Code, why_red
from andon.core.seal import SealedTest, bears


class Written(NamedTuple):
    """A file that the tester changed, with the tests that it declared before and does now."""

    path: str
    old: list[str]
    new: list[str]
    existed: bool = False
    edited: Collection[str] = ()


class Weighed(NamedTuple):
    tests: list[SealedTest]
    faults: list[str]
    modules: set[str]


def weigh(
    written: Sequence[Written], base: Sequence[Case], now: Sequence[Case], code: Code, greens: Mapping[str, str]
) -> Weighed:
    weighed, before = Weighed([], [], set()), {case.name: case.status for case in base}
    was_broken = {(case.name, case.message) for case in base if case.status == "unloaded"}
    unloaded = [case for case in now if case.status == "unloaded"]
    changed = {each.path for each in written}
    excuses = []
    for case in unloaded:
        is_ours = any(map(case.may_be_in, changed))
        if (case.name, case.message) in was_broken or (case.name in before and not is_ours):
            continue
        reason = why_red(case, code)
        if reason.is_proof and is_ours:
            excuses.append((case, reason))
            weighed.modules.update(filter(None, [reason.module]))
        else:
            weighed.faults.append(f"{case.name}: {reason.text}.")

    runs = Runs(now)
    homes = {case: each.path for each in reversed(written) for title in each.new for case in runs.of(each.path, title)}
    # A row that is put into an existing table renumbers those after it, and they are no new tests for that.
    red = {case for case in now if case.status in ("failed", "errored") and before.get(case.name, "passed") == "passed"}
    tables = [
        runs.of(each.path, title)
        for each in written
        for title, _ in Counter(each.old).items() & Counter(each.new).items()
    ]
    rows = {case for table in tables if not red.isdisjoint(table) for case in table}
    for case in now:
        was = before.get(case.name)
        if case.status == "unloaded" or (was and (was != "passed" or case.status == "passed")):
            continue
        if not was and case.status in ("passed", "skipped") and case in rows:
            continue
        file = homes.get(case)
        if case.status == "skipped":
            weighed.faults.append(f"{case.name} is skipped, or expected to fail. Let it run, and fail.")
        elif case.status != "passed":
            reason = why_red(case, code)
            weighed.modules.update(filter(None, [reason.module]))
            if reason.is_proof:
                weighed.tests.append(SealedTest(case.name, file or case.file, reason.text))
            else:
                weighed.faults.append(f"{case.name}: {reason.text}.")
        elif why := next((why for name, why in greens.items() if why.strip() and bears(case.name, name)), None):
            weighed.tests.append(SealedTest(case.name, file or case.file, why, was_red=False))
        else:
            weighed.faults.append(
                f"{case.name} passes before the change. Make it fail, or give your reason under `expected_green`."
            )

    for file, old, new, _, edited in written:
        unseen = [title for title in new if not runs.of(file, title)]
        own = [reason for case, reason in excuses if case.may_be_in(file)]
        # A compiler stops at one file and runs none of its neighbours.
        reasons = own or [reason for _, reason in excuses if file.endswith((".go", ".rs"))]
        added = [title for title in unseen if title not in old]
        if reasons:
            titles = added or ([title for title in unseen if title in edited] or unseen) * bool(own)
            weighed.tests.extend(SealedTest(title, file, reasons[0].text, has_run=False) for title in titles)
        elif not any(case.may_be_in(file) for case in unloaded):
            weighed.faults.extend(
                f"{file}: '{title}' did not run. No command finds it, or the run ended first." for title in added
            )
    return weighed
