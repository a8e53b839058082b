"""Reads fiche.yaml, the sheet of the cadence tool, whose keys are French."""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import Literal

import yaml

from andon.core.settings import Frozen
from andon.project.documents import Document, Text, did_you_mean
from andon.project.files import Place
from andon.project.sheet.shape import Filed, Route, Screen, Sheet, SheetRule, State, Width

NAME = "fiche.yaml"
_NEEDED_STATES = ("vide", "chargement", "erreur")
_Fault = tuple[Place, str, str]


class _Entry(Frozen, frozen=True):
    """Only its presence, its id and the rules that it cites are andon's concern."""

    id: str = ""
    regles: tuple[str, ...] = ()


class _Scope(Frozen, frozen=True):
    modules: tuple[str | _Entry, ...] = ()
    endpoints: tuple[str | _Entry, ...] = ()
    jobs: tuple[str | _Entry, ...] = ()


class _Header(Frozen, frozen=True):
    id: Text
    lot: Text


class _Subject(_Header, frozen=True):
    perimetre: _Scope = _Scope()


class _Screen(_Header, frozen=True):
    route: Route
    largeurs: tuple[Width, ...] = (1440, 390)
    maquette: str = "maquette.html"


class _Rule(Frozen, frozen=True):
    id: Text
    enonce: Text
    statut: Literal["sourcee", "hypothese"]
    source: tuple[str, ...] = ()
    si_faux: str = ""
    tests: tuple[Text, ...] = ()
    cas: tuple[str, ...] = ()
    etat: tuple[str, ...] = ()
    message: str = ""
    champs: tuple[str, ...] = ()
    masque: tuple[str, ...] = ()


class _Action(_Entry, frozen=True):
    declencheur: str = ""


class _Case(_Entry, frozen=True):
    alternatives: tuple[_Entry, ...] = ()
    sans_alternative: str = ""


class _Contract(_Entry, frozen=True):
    erreurs: tuple[_Entry, ...] = ()
    sans_erreur: str = ""


class _Data(_Entry, frozen=True):
    objet: str = ""
    existant: str = ""
    modification: Literal["aucune", "ajout", "changement"] = "aucune"
    note: str = ""
    decision: str = ""


class _Owner(Frozen, frozen=True):
    ecran: _Header | None = None
    sujet: _Header | None = None


class _Fiche(Frozen, frozen=True):
    regles: tuple[_Rule, ...]
    ecran: _Screen | None = None
    sujet: _Subject | None = None
    etats: tuple[str | _Entry, ...] | dict[str, str | _Entry] = ()
    champs: tuple[_Entry, ...] = ()
    actions: tuple[_Action, ...] = ()
    cas: tuple[_Case, ...] = ()
    contrats: tuple[_Contract, ...] = ()
    donnees: tuple[_Data, ...] = ()

    @property
    def states(self) -> list[str]:
        return [each if isinstance(each, str) else each.id for each in self.etats]


def ticket_of(document: Document) -> str | None:
    _rejoin(document.root)
    owner = document.parse(_Owner)
    return header.lot if (header := owner.ecran or owner.sujet) else None


def read(document: Document) -> Filed:
    if not (ticket := ticket_of(document)):
        raise document.fault((), "it has neither `ecran` nor `sujet`.", "Add one, with its `id` and `lot`.")
    fiche, folder = document.parse(_Fiche), posixpath.dirname(document.name)
    rules = tuple(
        SheetRule(r.id, r.enonce, r.tests, *(("; ".join(r.source), "") if r.statut == "sourcee" else ("", r.si_faux)))
        for r in fiche.regles
    )
    screen, mockup = None, ""
    if fiche.ecran:
        screen = Screen(fiche.ecran.route, {name: _state(fiche, name) for name in fiche.states}, fiche.ecran.largeurs)
        mockup = f"{folder}/{posixpath.basename(fiche.ecran.maquette)}"
    faults = (*_in_headers(fiche, folder, ticket), *_in_ids(fiche), *_in_entries(fiche))
    return Filed(
        document.name,
        Sheet(ticket, rules, screen=screen),
        mockup,
        anchor="etat-",
        fields=tuple(field.id for field in fiche.champs),
        faults=[document.fault(*each).in_full().replace("\n", " ") for each in faults],
        undecided=[
            " ".join(f"Existing data changes, with no `decision`: {each.objet}. {each.note}".split())
            for each in fiche.donnees
            if each.modification == "changement"
            and each.existant.lower() not in ("false", "no", "non")
            and not each.decision
        ],
    )


def _rejoin(node: yaml.Node) -> None:
    """In `{…}`, an unquoted comma cuts a text short, and YAML takes what follows for a key with no value."""
    if isinstance(node, yaml.MappingNode):
        pairs: list[tuple[yaml.Node, yaml.Node]] = []
        rests: dict[yaml.Node, list[str]] = {}
        for key, value in node.value:
            is_stray = node.flow_style and value.value == "" and value.start_mark.index != key.end_mark.index + 1
            if is_stray and pairs and isinstance(key.value, str) and isinstance(pairs[-1][1].value, str):
                rests.setdefault(pairs[-1][1], []).append(key.value)
            else:
                pairs.append((key, value))
                _rejoin(value)
        node.value = pairs
        for text, rest in rests.items():
            text.value = ", ".join([text.value, *rest])
    for item in node.value if isinstance(node, yaml.SequenceNode) else ():
        _rejoin(item)


def _state(fiche: _Fiche, name: str) -> State:
    rules = [rule for rule in fiche.regles if name in rule.etat]
    return State(
        shows=tuple(dict.fromkeys(field for rule in rules for field in rule.champs)),
        says=tuple(dict.fromkeys(rule.message for rule in rules if rule.message)),
        hides=tuple(dict.fromkeys(field for rule in rules for field in rule.masque)),
    )


def _in_headers(fiche: _Fiche, folder: str, ticket: str) -> Iterator[_Fault]:
    for key, header in (("ecran", fiche.ecran), ("sujet", fiche.sujet)):
        if header and not (re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", header.id) and folder.endswith(f"/{header.id}")):
            yield (key, "id"), f"found '{header.id}'.", "Write its folder's name, which is in kebab-case."
        if header and header.lot != ticket:
            yield (key, "lot"), f"found '{header.lot}'.", f"Both parts are of one ticket: write {ticket}."
    if fiche.ecran:
        if posixpath.dirname(posixpath.normpath(fiche.ecran.maquette)) not in ("", folder):
            yield ("ecran", "maquette"), "it is not beside the sheet.", f"Put it in {folder}/."
        for name in (name for name in _NEEDED_STATES if name not in fiche.states):
            yield ("etats",), f"'{name}' is missing.", f"A screen has at least {', '.join(_NEEDED_STATES)}."
    if fiche.sujet and fiche.sujet.perimetre == _Scope():
        yield ("sujet", "perimetre"), "it is empty.", "List its `modules`, `endpoints` or `jobs`."


def _in_ids(fiche: _Fiche) -> Iterator[_Fault]:
    numbered: dict[str, tuple[str, tuple[_Rule | _Entry, ...]]] = {
        "R": ("regles", fiche.regles),
        "C": ("cas", fiche.cas),
        "A": ("actions" if fiche.actions else "contrats", fiche.actions + fiche.contrats),
        "D": ("donnees", fiche.donnees),
    }
    for letter, (key, entries) in numbered.items():
        if gaps := {f"{letter}{n + 1}" for n in range(len(entries))} - {each.id for each in entries}:
            yield (key,), f"there is no {min(gaps)}.", f"Number them from {letter}1, with no gap and none twice."
    if len({field.id for field in fiche.champs}) < len(fiche.champs):
        yield ("champs",), "two fields have one id.", "Rename one."


def _in_entries(fiche: _Fiche) -> Iterator[_Fault]:
    def unknown(place: Place, names: Collection[str], known: Collection[str]) -> Iterator[_Fault]:
        for name in (name for name in names if name and name not in known):
            yield place, f"there is no '{name}'.", did_you_mean(name, known) if known else "Declare it."

    rules, cases, fields = ({each.id for each in part} for part in (fiche.regles, fiche.cas, fiche.champs))
    if not fiche.regles:
        yield ("regles",), "there is none.", "Write one for each thing that must hold."
    for index, rule in enumerate(fiche.regles):
        place = ("regles", index)
        if not (rule.source if rule.statut == "sourcee" else rule.si_faux.strip()):
            needed = "source" if rule.statut == "sourcee" else "si_faux"
            yield place, f"{rule.id} is `{rule.statut}`, with no `{needed}`.", "Add it."
        if not rule.tests or not all(re.match(rf"{re.escape(rule.id)}\b", test) for test in rule.tests):
            yield (*place, "tests"), f"{rule.id} needs planned tests.", f"Start each name with '{rule.id} — '."
        if not (rule.cas or rule.etat):
            yield place, f"{rule.id} belongs nowhere.", "Give its `cas` or its `etat`."
        if rule.masque and rule.etat != ("vide",):
            yield (*place, "masque"), "only the state `vide` hides fields.", "Remove it."
        yield from unknown((*place, "cas"), rule.cas, cases)
        yield from unknown((*place, "etat"), rule.etat, fiche.states)
        yield from unknown(place, rule.champs + rule.masque, fields)
    for index, action in enumerate(fiche.actions):
        yield from unknown(("actions", index, "declencheur"), [action.declencheur], fields)
        yield from unknown(("actions", index, "regles"), action.regles, rules)
    for index, case in enumerate(fiche.cas):
        if not (case.alternatives or case.sans_alternative):
            yield ("cas", index), f"{case.id} has no `alternatives`.", "List them, or say why in `sans_alternative`."
        yield from unknown(("cas", index), [rule for each in case.alternatives for rule in each.regles], rules)
    for index, contract in enumerate(fiche.contrats):
        if not (contract.erreurs or contract.sans_erreur):
            yield ("contrats", index), f"{contract.id} has no `erreurs`.", "List them, or say why in `sans_erreur`."
        yield from unknown(("contrats", index, "regles"), contract.regles, rules)
