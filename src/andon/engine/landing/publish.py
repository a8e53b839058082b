"""Pushes what has landed, and asks CI what it thinks, where andon.yaml says to."""

from andon.checks.digest import digest
from andon.core.change import HOME
from andon.core.events import Published, Site
from andon.core.run import Run
from andon.core.settings import Push
from andon.core.units import seconds
from andon.engine.engine import Engine
from andon.git.command import GitError
from andon.system.commands import run_users_command
from andon.system.faults import fault_point
from andon.system.tasks import blocking


async def publish(engine: Engine, project: str) -> list[str]:
    """Gives the runs concerned. It also makes up for a push that failed, or that a crash cut off."""
    records = engine.records
    if not _owed(engine, project):
        return []
    # One at a time, or an older commit could reach the remote after a newer one and be refused.
    async with records.lock("push", project):
        owed = _owed(engine, project).values()
        for runs in owed:
            site = runs[-1].sites[HOME]
            assert site.settings.push
            with engine.busy(f"Pushing {site.base} to {site.settings.push.remote}"):
                result = await _push(engine, site, site.settings.push)
            fault_point("push.sent")
            for run in runs:
                records.record(run.id, result)
    return [run.id for runs in owed for run in runs]


def _owed(engine: Engine, project: str) -> dict[str, list[Run]]:
    """By base branch."""
    runs, owed = engine.records.runs, dict[str, list[Run]]()
    landed = engine.records.in_state(project, "merged")
    unpushed = [runs[standing.run] for standing in landed if standing.unpushed]
    # The latest landing's rules say whether the project still pushes.
    if unpushed and runs[max(landed, key=lambda standing: standing.updated_at).run].settings.push:
        for run in unpushed:
            owed.setdefault(run.sites[HOME].base, []).append(run)
    return owed


async def _push(engine: Engine, site: Site, push: Push) -> Published:
    # The base as it is now: after a refused push, the user will have pulled.
    repository, commit = engine.checkouts[site.root].repository, engine.base_of(site).tip.commit
    try:
        await blocking(repository.push, push.remote, commit, site.base)
    except GitError as error:
        said = error.in_full()
        if "(fetch first)" in said or "(non-fast-forward)" in said:
            return Published("not-pushed", f"{push.remote} has commits that your {site.base} lacks.", is_behind=True)
        return Published("not-pushed", said)
    if not push.ci:
        return Published("pushed")
    engine.observer.busy(f"Waiting for CI on {commit[:12]}")
    env = {"ANDON_COMMIT": commit, "ANDON_BASE": site.base}
    code, output = await run_users_command(push.ci, repository.root, env, seconds(push.timeout))
    if code is None:
        return Published("unreadable", f"CI gave no answer in {push.timeout}.")
    return Published({0: "green", 1: "red"}.get(code, "unreadable"), digest(output, limit=2000) if code else "")
