import json
import time

from support.project import APPEND, WRITE, report

from andon.api import stats as api
from andon.api.flows import catalogue
from andon.api.session import Session
from andon.core.wave import Pick, Waited
from andon.engine.records import Records


def data(p, *args):
    return json.loads(p.andon(*args, "--json").stdout)


def test_stats_sum_by_step_and_ticket_and_keep_an_unknown_cost_unknown(p, monkeypatch):
    priced = report(usage={"tokens": 1000, "usd": 0.5})
    p.configure(
        check="! test -f B.txt",
        builder=WRITE + priced,
        reviewer=report(verdict="approve", usage={"tokens": 200, "usd": 0.25}),
        fixer=APPEND + report(usage={"tokens": 30}),
    )
    p.plan("A", "B")
    p.andon("wave", exit=1)
    p.sign("A")
    stats = data(p, "stats", "--since", "1h", "--until", "today")
    figures = ("calls", "fixes", "tokens", "usd", "stops")
    by = {row[key]: tuple(row[name] for name in figures) for key in ("step", "ticket") for row in stats["by"][key]}
    assert by == {
        "build": (2, 0, 2000, 1.0, {}),
        "checks": (0, 0, 0, 0, {"checks": 1}),
        "review": (1, 0, 200, 0.25, {}),
        "fix": (2, 2, 60, None, {}),
        "A": (2, 0, 1200, 0.75, {}),
        "B": (3, 2, 1060, None, {"checks": 1}),
    }
    assert [stats["total"][key] for key in ("tickets", "landed", "usd", "known_usd")] == [2, 1, None, 1.25]
    lines = p.andon("stats").stdout.splitlines()
    assert "≥ $1.25" in lines[0] and "$" not in next(line for line in lines if line.startswith("fix"))
    assert data(p, "stats", "--until", "1h")["total"]["tickets"] == 0
    assert "2030-01-31" in p.andon("stats", "--since", "01/02/2030", exit=2).stderr

    # However long the journal, no report has to fold the runs that are at rest.
    monkeypatch.setattr("os.environ", p.env)
    session = Session(p.path, p.state)
    assert api.stats(session).total.calls == sum(tally.calls for _, tally in api.waits(session).days.values()) == 5
    assert [each.measures.finished for each in catalogue.entries(session) if each.measures] == [1]
    assert session.records.runs.known == {}


def test_waits_are_totalled_by_day_and_by_wave_each_with_its_ticket(p):
    journal, here = Records(p.state).journal, str(p.path)
    journal.append("wave:night", Waited(Pick(here, "A"), "slot", 30))
    journal.append("wave:night", Waited(Pick(here, "B"), "slot", 90, served=False))
    journal.append("wave:noon", Waited(Pick(here, "C"), "usage-limit", 600))
    journal.append("wave:theirs", Waited(Pick("/elsewhere", "D"), "slot", 5))
    waits = data(p, "waits")
    assert sum(day["slot_seconds"] for day in waits["days"]) == 120
    assert [(w["wave"], w["longest"]["ticket"], w["never_served"], w["limit_seconds"]) for w in waits["waves"]] == [
        ("night", "B", 1, 0),
        ("noon", "C", 0, 600),
    ]
    assert "B 1m30s" in p.andon("waits").stdout
    assert "Nothing has waited" in p.andon("waits", "--since", f"{time.localtime().tm_year + 2}-01-01").stdout
