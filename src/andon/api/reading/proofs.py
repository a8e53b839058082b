"""Which rule is proved by which test, and what was only assumed."""

from msgspec import Struct

from andon.core.evidence import sealed_tests_pass
from andon.core.run import Run
from andon.core.seal import Reseal, Rule, SealedTest, bears


class Trace(Struct, frozen=True):
    rule: Rule | None
    """None for the tests that no rule plans."""
    tests: tuple[SealedTest, ...]


class Proofs(Struct, frozen=True):
    traces: tuple[Trace, ...]
    reseals: tuple[Reseal, ...]
    pass_now: bool
    """Every sealed test was seen to pass on this very content."""


def proofs_of(run: Run) -> Proofs | None:
    rules, seal = run.root.lane.rules, run.root.lane.seal
    if not (rules or seal):
        return None
    tests = seal.tests if seal else []
    traces = [
        Trace(rule, tuple(test for test in tests if any(bears(test.name, name) for name in rule.tests)))
        for rule in rules
    ]
    planned = {test for trace in traces for test in trace.tests}
    others = tuple(test for test in tests if test not in planned)
    reseals = tuple(each for proof in seal.proofs.values() for each in proof.reseals) if seal else ()
    return Proofs((*traces, *[Trace(None, others)] * bool(others)), reseals, sealed_tests_pass(run))
