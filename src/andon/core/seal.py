"""Rules, the tests that were proved red for them, and the seal on those tests."""

import re

from andon.core.settings import Check, Frozen

TESTS = "<tests>"
"""In `writes`: tests, their fixtures and their runner's settings. Only such a step is not held to the seal."""
SHEET, SPECS = "<sheet>", "docs/specs"
"""In `writes`: the folder of the sheets. Only such a step may change one that is sealed."""
SEALED = "sealed tests"
"""The name of the check that sees them pass."""


class Rule(Frozen, frozen=True):
    """One numbered statement of a sheet."""

    id: str
    statement: str
    tests: tuple[str, ...] = ()
    """The names that its tests are to bear."""
    source: str = ""
    if_wrong: str = ""
    """Set for a rule that is only assumed: what changes if it is wrong."""
    file: str = ""
    """The sheet. Its folder is sealed with the tests."""


class SealedTest(Frozen, frozen=True):
    name: str
    file: str
    why: str
    """How it failed before the change or, if it passed, the tester's reason for keeping it."""
    was_red: bool = True
    has_run: bool = True
    """False if its file did not load or compile: `name` is then the one in its source."""


class Reseal(Frozen, frozen=True):
    reason: str
    diff: str


class Proof(Frozen, frozen=True):
    tests: tuple[SealedTest, ...]
    files: dict[str, str]
    """The fingerprint of each file's tests."""
    commands: tuple[Check, ...]
    tree: str
    """The content that was sealed."""
    modules: tuple[str, ...] = ()
    """Those that the tests need and the change must bring."""
    reseals: tuple[Reseal, ...] = ()
    signatures: tuple[str, ...] = ()
    """The names whose types the tests expect to change."""
    start: str = ""
    """The content that the ticket began from, at the time."""


class Seal(Frozen, frozen=True):
    """It is kept in the journal alone, where no agent can write."""

    proofs: dict[str, Proof]
    """By the folder whose code was put back for the proof."""
    extras: tuple[str, ...] = ()
    """Files to which a later writer added tests of its own. They are neither proved nor locked."""

    @property
    def tests(self) -> list[SealedTest]:
        return [test for proof in self.proofs.values() for test in proof.tests]

    @property
    def files(self) -> dict[str, str]:
        return {path: mark for proof in self.proofs.values() for path, mark in proof.files.items()}


def joined(one: Seal | None, other: Seal | None) -> Seal | None:
    if not (one and other):
        return one or other
    return Seal(one.proofs | other.proofs, tuple(dict.fromkeys(one.extras + other.extras)))


def bears(test: str, name: str) -> bool:
    """Each language spells a name its own way: `R1 — is empty` is borne by `test_r1_is_empty` and `TestR1IsEmpty`."""
    return bool(wanted := letters(name)) and wanted in letters(test)


def letters(name: str) -> str:
    import unicodedata

    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())
