"""A dry run says what the real one would do, and `show` offers what the other fronts offer."""

import re
import sys
from importlib import import_module
from pathlib import Path

import pytest
from support.project import report

from andon.cli import arguments, show


def test_a_dry_run_names_the_workers_and_budget_that_the_run_would_have(p):
    p.configure()
    p.plan("T1")
    assert "Temporal" not in p.andon("wave", "--dry-run").stdout
    (settings := p.home / ".config/andon/settings.yaml").parent.mkdir(parents=True, exist_ok=True)
    settings.write_text("temporal: workers.invalid:7233")
    assert "on Temporal at workers.invalid:7233" in p.andon("wave", "--dry-run").stdout
    said = p.andon("run", "T1", "--dry-run", "--budget", "9M").stdout
    assert "on Temporal at workers.invalid:7233" in said and "9M tokens for writing calls" in said


def test_show_offers_a_stopped_run_every_way_on(p):
    p.configure(builder=report(status="blocked", summary="No database."))
    p.run(exit=1)
    assert re.findall(r"  andon (\w+) T1", p.andon("show", "T1").stdout) == ["revise", "reject"]


@pytest.mark.parametrize(("pager", "printed"), [("cat > /dev/null", ""), ("exit 1", "diff"), ("exit 127", "diff")])
def test_a_pager_that_fails_hides_nothing(monkeypatch, capsys, pager, printed):
    monkeypatch.setenv("PAGER", pager)
    monkeypatch.setattr(show, "has_colour", lambda _: True)
    monkeypatch.setattr(show.signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    show._page("diff")
    assert capsys.readouterr().out == printed


def test_every_command_has_its_handler():
    source = "".join(map(Path.read_text, Path(arguments.__file__).parent.glob("*.py")))
    named = re.findall(r'"([a-z_.]+):(\w+)",', source)
    assert len(named) > 45
    for module, function in named:
        assert callable(getattr(import_module(f"andon.cli.{module}"), function))
