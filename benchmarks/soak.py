"""Kills andon at random across waves and landings, and checks that nothing came of it. Linux only.

Each round is a new project with six tickets and scripted agents, landed under a grant or signed by hand. Every
command is killed after a random number of journal events and a random delay, and the next is what a user would type.
The seed fixes those numbers; where they strike also depends on the machine.
"""

import argparse
import ctypes
import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from andon.core.events import Signed
from andon.engine.records import Records
from andon.system.files import remove

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.project import BIN, Project, report, wait_for

PR_SET_CHILD_SUBREAPER = 36
LANDING, UNSIGNED = ["base", "stacked", "red", "clash1", "clash2"], "flagged"
# Beside its report, each call leaves a witness of what it was asked and what it wrote.
WITNESS = """
call=$(dirname "$ANDON_REPORT")
echo "$ANDON_TICKET $ANDON_ROLE $(git rev-parse HEAD:)" > "$call/asked-$ANDON_CALL"
"""
WORK = """
line=$(cat /proc/sys/kernel/random/uuid)
echo "$line" >> "$ANDON_TICKET.txt"; echo "$line" > "$call/wrote-$ANDON_CALL"
"""
BUILD = """
case "$ANDON_TICKET" in
clash*) grep -q "$ANDON_TICKET" README.md || echo "$ANDON_TICKET" >> README.md;;
flagged) touch conftest.py;;
esac
"""
FIX = """sed -i '/^[<=>]/d' README.md; [ "$ANDON_TICKET" != red ] || touch mended\n"""
CHECK = "! grep -q '^<<<' README.md && { [ ! -e red.txt ] || [ -e mended ]; }"


class Round:
    def __init__(self, folder, chance, is_granted):
        self.p, self.chance, self.is_granted = Project(folder), chance, is_granted
        self.tally = Counter()
        done, approve = report(usage={"tokens": 1}), report(verdict="approve", usage={"tokens": 1})
        self.p.configure(CHECK, WITNESS + WORK + BUILD + done, WITNESS + approve, WITNESS + WORK + FIX + done)
        self.p.plan(*LANDING, UNSIGNED, stacked={"after": ["base"]})
        self.records = Records(self.p.state)
        if is_granted:
            self.p.andon("grant", "--scope", "wave", "--max-tokens", "9M", "--until", "+9h")

    def play(self, most_kills):
        spared = 0
        while command := self.next_command():
            if self.run(command, may_kill=self.tally["kills"] < most_kills):
                self.tally.update(["kills", f"kills of {command[0]}"])
                spared = 0
            spared += 1
            assert spared < 10, f"no way forward: {self.p.states()}"
            wait_for(has_no_descendant, 30)
        self.check()
        return self.tally

    def next_command(self):
        wave = next(self.records.all_waves(), None)
        runs = [run for run in self.records.standings() if run.state != "merged"]
        if not wave:
            return ["wave"]
        if not wave.ended or any(run.state == "interrupted" for run in runs):
            return ["resume"]
        for run in runs:
            if run.stop:
                assert run.stop.name == "integration", f"{run.ticket} stopped: {run.stop}"
                return ["resume", run.ticket]
        if waiting := [run.ticket for run in runs if run.state == "waiting" and run.ticket != UNSIGNED]:
            assert not self.is_granted, f"the grant left {waiting} waiting"
            chosen = self.chance.sample(waiting, self.chance.randint(1, len(waiting)))
            self.p.andon("show", *chosen)
            return ["approve", *chosen]
        return ["merge"] if any(run.state == "signed" for run in runs) else None

    def run(self, command, may_kill):
        """True if it was killed."""
        events = 1 + int(self.chance.expovariate(1 / 14 if command[0] in ("wave", "resume") else 1))
        end, delay = self.records.journal.end()[0] + events, self.chance.expovariate(1 / 0.03)
        with (log := self.p.folder / "andon.log").open("a") as out:
            print("$ andon", *command, file=out, flush=True)
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
            with subprocess.Popen([BIN / "andon", *command], cwd=self.p.path, env=self.p.env, **streams) as process:
                while may_kill and process.poll() is None:
                    if self.records.journal.end()[0] >= end:
                        time.sleep(delay)
                        process.kill()
                        break
                    time.sleep(0.01)
        assert "Traceback" not in log.read_text(), "andon crashed by itself"
        return process.returncode == -9

    def check(self):
        p, runs = self.p, {run.ticket: self.records.runs[run.run] for run in self.records.standings()}
        landed = p.git("log", "--format=%(trailers:key=Andon-Ticket,valueonly)", "main").split()
        assert sorted(landed) == sorted(LANDING), f"landed: {landed}"
        changes = p.git("log", "--format=%(trailers:key=Andon-Change,valueonly)", "main").split()
        signed = b"".join(body for _, _, body in self.records.journal.of_kind(Signed)).decode()
        assert all(change in signed for change in changes) and "conftest.py" not in p.files(), "landed unsigned"
        p.andon("verify")
        p.git("fsck", "--no-dangling")
        assert not p.git("status", "--porcelain"), "the checkout was left dirty"
        asked = Counter()
        for ticket, run in runs.items():
            kept = p.read(f"{ticket}.txt", run.branch if ticket == UNSIGNED else "main")
            for attempt in (each for each in run.attempts if each.step.is_call):
                folder = p.state / "runs" / run.id / str(attempt.address)
                call = folder.with_name(str(attempt.continues or attempt.address)) / "call"
                question, work = (read(call / f"{name}-{attempt.number}") for name in ("asked", "wrote"))
                assert work in kept, f"the work of {folder} is lost"
                if (folder / "reply.json").exists():
                    assert attempt.outcome != "interrupted", f"the reply in {folder} was thrown away"
                    assert question and (work or not attempt.step.is_writer), f"{call} has no witness"
                    asked[f"{ticket} builder" if attempt.step.agent == "builder" else question] += 1
                else:
                    self.tally["calls cut off"] += 1
        assert max(asked.values()) == 1, f"a finished call was repeated: {asked.most_common(1)}"
        self.tally.update({"rounds": 1, "calls finished": len(asked), "tickets landed": len(landed)})


def read(path):
    return path.read_text().strip() if path.exists() else ""


def has_no_descendant():
    """As a subreaper, this process inherits whatever a killed andon leaves."""
    return not psutil.wait_procs(psutil.Process().children(), timeout=0)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="of the first round; odd rounds have a grant")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no round after this")
    args = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    total, deadline = Counter(faults=0), time.monotonic() + 60 * args.minutes
    for seed in itertools.count(args.seed):
        folder = Path(tempfile.mkdtemp(prefix="andon-soak-"))
        played = Round(folder, random.Random(seed), is_granted=bool(seed % 2))
        try:
            played.play(args.kills - total["kills"])
            remove(folder)
        except AssertionError as fault:
            total["faults"] += 1
            print(f"Seed {seed}, kept in {folder}: {fault}")
        total.update(played.tally)
        print(", ".join(f"{name}: {number}" for name, number in sorted(total.items())), flush=True)
        if total["kills"] >= args.kills or time.monotonic() > deadline or total["faults"] >= 10:
            sys.exit(bool(total["faults"]))


if __name__ == "__main__":
    main()
