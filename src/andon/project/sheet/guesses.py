"""Which guesses are too costly to build on. The sheet's writer marks them, and a net of words catches the rest."""

import re
from collections.abc import Iterator, Sequence

from andon.project.sheet.shape import SheetRule

_INTERFACE = r"public (?:api|url)s?|breaking change|(?:api|url)s? publiques?"
_COSTLY = re.compile(
    rf"\b(?:(?P<interface>{_INTERFACE})"
    r"|delet(?:es|ed|ing|ions?)|eras(?:e[sd]?|ing)|purg(?:e[sd]?|ing)|overwrit\w+|migrat\w+|backfill\w*"
    r"|irr[eé]versibl\w+|(?:cannot|can't) be (?:undone|recovered)|data loss|(?:database|db) (?:schema|column|table)s?"
    r"|(?:stored|existing) (?:data|rows|records)"
    r"|supprim\w+|suppressions?|effac\w+|écras\w+|schéma|données (?:stockées|existantes))\b"
)
_NEGATION = re.compile(r"\b(?:no|not|never|nothing|none|without|nor|cannot|sans|aucune?|pas|jamais|rien|ni)\b|n't")
_CLAUSE_END = re.compile(r"[.,;:!?]|\b(?:but|and|so|then|mais|et|donc)\b")
_NEGATION_REACH = 4
_ADDS_A_FIELD = re.compile(r"\boptional\b.{0,200}\bfield\b|\bchamp\b.{0,200}\b(?:optionnel|facultatif)")
_UNCHANGED = re.compile(r"\bunchanged\b|\binchangé", re.I)


def costly_guesses(rules: Sequence[SheetRule]) -> Iterator[str]:
    keeps_old_answers = any(_UNCHANGED.search(rule.statement) for rule in rules)
    for rule in (rule for rule in rules if rule.if_wrong):
        text = f"{rule.statement}. {rule.if_wrong}".lower().replace("\u2019", "'")
        is_compatible = keeps_old_answers and _ADDS_A_FIELD.search(text)
        if rule.costly or any(not (is_compatible and found["interface"]) for found in _affirmed(text)):
            yield " ".join(f"{rule.statement} If that is wrong: {rule.if_wrong}".split())


def _affirmed(text: str) -> Iterator[re.Match[str]]:
    """Not in "no deletion", or "nothing is deleted"."""
    for found in _COSTLY.finditer(text):
        before = _CLAUSE_END.split(text[max(0, found.start() - 100) : found.start()])[-1]
        if not _NEGATION.search(" ".join(before.split()[-_NEGATION_REACH:])):
            yield found
