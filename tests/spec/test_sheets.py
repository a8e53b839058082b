"""Sheets in both formats, as `andon spec check` and the flow read them."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from andon.core.errors import UsageError
from andon.project.flows import BUILTIN
from andon.project.sheet.guesses import costly_guesses
from andon.project.sheet.reading import find_sheet, folder_for, read_sheet
from andon.project.sheet.shape import SheetRule, State

PATH, FICHE_PATH = "docs/specs/T1/sheet.yaml", "docs/specs/packets/fiche.yaml"
SHEET = """\
ticket: T1
rules:
  - {id: R1, statement: An empty shelf says so., source: ticket, tests: [R1 says so]}
  - {id: R2, statement: Newest first., if_wrong: One sort key changes., tests: [R2 newest first]}
screen:
  route: /
  states:
    empty: {says: [Nothing & nobody.], shows: [add], hides: [list]}
    loaded: {shows: [list]}
"""
MOCKUP = """<button data-testid=add>Add</button>
<div id="state-empty"><div><p>Nothing &amp;</div>
  <b>nobody</b>.</div><section id="state-loaded"><ul data-testid="list"><li>Rice</ul></section>"""
FICHE = """\
ecran: {id: packets, titre: Paquets, route: /paquets, lot: T1, largeurs: [1440, 390], maquette: maquette.html}
sujet: {id: packets, titre: Paquets, lot: T1, perimetre: {endpoints: [GET /paquets]}}
auteur: quelqu'un
etats: [vide, chargement, erreur]
champs:
  - {id: liste, libelle: Paquets, triés, type: liste, source: api, obligatoire: true}
cas:
  - {id: C1, titre: Lister, alternatives: [{si: vide, ou presque, alors: rien, ou presque, regles: [R1]}]}
regles:
  - {id: R1, etat: vide, enonce: Sans paquet, on le dit., message: Rien, ici., masque: [liste], statut: sourcee,
     source: ticket, tests: ["R1 — le dit"]}
  - id: R2
    cas: [C1]
    enonce: Un paquet expire après trois ans.
    message: null
    statut: hypothese
    si_faux: Une constante change, aucune migration.
    tests: ["R2 — expire"]
actions:
  - {id: A1, declencheur: null, appel: GET /paquets, regles: [R1]}
contrats:
  - {id: A2, appel: GET /paquets, regles: [R2], erreurs: [], sans_erreur: Lecture seule.}
donnees:
  - {id: D1, objet: paquets, existant: true, modification: aucune}
"""
MAQUETTE = (
    '<p id="etat-vide">Rien, ici.</p><p id="etat-chargement"></p><p id="etat-erreur"><i data-testid="liste"></i></p>'
)


def read(root, sheet=SHEET, mockup=MOCKUP, path=PATH, ticket="T1"):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(sheet.encode())
    (root / path).with_name("mockup.html" if path == PATH else "maquette.html").write_text(mockup)
    return read_sheet(root, path, ticket)


def said(root, *args):
    try:
        return "\n".join(read(root, *args).faults)
    except UsageError as error:
        return error.in_full()


def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path):
    filed = read(tmp_path)
    assert (filed.faults, filed.undecided, filed.sheet.rules[1].tests) == ([], [], ("R2 newest first",))
    assert read(tmp_path, "\ufeff" + SHEET.replace("\n", "\r\n\r\n").replace("rules:", "Rules:")) == filed


def test_the_example_in_the_specifiers_brief_is_a_valid_sheet(tmp_path):
    example = "".join(re.findall(r"```yaml\n(.*?)```", (BUILTIN / "briefs/specifier.md").read_text(), re.S))
    filed = read(tmp_path, example.replace('"T2"', "T1"), "")
    assert not filed.undecided and all("has no section" in fault for fault in filed.faults) and len(filed.faults) == 4


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("ticket: T1", "ticket: T2", "it names the ticket T2. This is the sheet of T1"),
        ("id: R2", "id: R3", "sheet.yaml:4: rules[2].id: found 'R3'. Rules are numbered in order: write R2."),
        ("source: ticket, ", "", "sheet.yaml:3: rules[1]: R1 has no `source`"),
        ("if_wrong:", "source: x, if_wrong:", "R2 has both"),
        ("[R1 says so]", "[]", "R1 plans no test"),
        ("statement: Newest", "statment: Newest", "Did you mean 'statement'?"),
        ("route: /", "route: home", "Write a path that starts with /."),
        ("loaded: {", "../x: {", "'../x' is no name for a state"),
        ("loaded: {shows: [list]}", "loaded: {}", "nothing tells this state"),
        ("loaded: {", "full: {", 'Add <section id="state-full">'),
        ("shows: [add]", "shows: [list]", '#state-empty has no data-testid="list"'),
        ("{shows: [list]}", "{says: [Nothing]}", '#state-loaded does not say "Nothing"'),
        ("nobody.", "Nobody.", "to the letter"),
        ("{shows: [list]}", "{shows: [list], api: {/x: []}}", "Write JSON in quotes"),
    ],
)
def test_each_fault_is_named_with_its_place(tmp_path, old, new, fault):
    assert fault in said(tmp_path, SHEET.replace(old, new))


def test_a_fiche_is_read_as_it_is(tmp_path):
    filed = read(tmp_path, FICHE, MAQUETTE, FICHE_PATH)
    assert (filed.faults, filed.undecided) == ([], [])
    assert filed.sheet.rules[0] == SheetRule("R1", "Sans paquet, on le dit.", ("R1 — le dit",), "ticket")
    assert filed.sheet.screen.states["vide"] == State(says=("Rien, ici.",), hides=("liste",))
    assert filed.capture("vide", 390) == "docs/specs/packets/maquette-vide-390.png"
    assert (find_sheet(tmp_path, "T1"), find_sheet(tmp_path, "packets-2")) == (FICHE_PATH, None)
    altered = FICHE.replace("modification: aucune", "modification: changement")
    assert "paquets" in read(tmp_path, altered, MAQUETTE, FICHE_PATH).undecided[0]
    assert not read(tmp_path, altered.replace("D1,", "D1, decision: Oui,"), MAQUETTE, FICHE_PATH).undecided


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("ecran: {id: packets", "ecran: {id: Packets", "fiche.yaml:1: ecran.id"),
        ("maquette.html", "../../x.html", "it is not beside the sheet"),
        ("chargement, ", "", "'chargement' is missing"),
        ("id: A2", "id: A3", "there is no A2"),
        ("cas: [C1]", "cas: [C2]", "regles[2].cas: there is no 'C2'"),
        ("regles: [R2]", "regles: [R9]", "there is no 'R9'"),
        ("    si_faux", "    sinon", "R2 is `hypothese`, with no `si_faux`"),
        ('"R2 — expire"', "expire", "Start each name with 'R2 — '"),
        (", sans_erreur: Lecture seule.", "", "A2 has no `erreurs`"),
        ("{endpoints: [GET /paquets]}", "{}", "sujet.perimetre: it is empty"),
        ("etat: vide", "etat: erreur", "only the state `vide` hides"),
    ],
)
def test_each_fault_of_a_fiche_is_named(tmp_path, old, new, fault):
    assert fault in said(tmp_path, FICHE.replace(old, new), MAQUETTE, FICHE_PATH)


@pytest.mark.parametrize(
    ("statement", "if_wrong", "is_costly"),
    [
        ("Old packets are deleted.", "They stay.", True),
        ("Nothing is shown, and old rows are purged.", "They stay.", True),
        ("Dates are kept as text.", "A migration is needed.", True),
        ("Sending is final.", "It cannot be undone.", True),
        ("The public API gains a required field.", "Clients break.", True),
        ("Les paquets sont supprimés.", "On les garde.", True),
        ("Old packets are hidden.", "One filter changes: no deletion or migration.", False),
        ("Packets aren\u2019t deleted.", "Nothing stored is overwritten.", False),
        ("Le paquet n'est pas supprimé.", "Sans migration.", False),
        ("The Delete button is last, in the third column.", "It moves.", False),
    ],
)
def test_the_net_catches_a_costly_guess_and_not_its_negation(statement, if_wrong, is_costly):
    assert bool(list(costly_guesses([SheetRule("R1", statement, if_wrong=if_wrong)]))) is is_costly
    assert not list(costly_guesses([SheetRule("R1", statement, source="ticket")]))


def test_an_optional_field_is_cheap_only_if_a_rule_keeps_the_old_response():
    guess = SheetRule("R1", "The public API gains an optional field `expired`.", if_wrong="It is renamed.")
    assert list(costly_guesses([guess]))
    assert not list(costly_guesses([guess, SheetRule("R2", "The other fields are unchanged.", source="ticket")]))


@pytest.mark.parametrize("junk", ["<![x[ ]]>", "<!--" * 50_000, "<a x='" * 5_000], ids=len)
def test_broken_html_after_the_states_changes_nothing(tmp_path, junk):
    assert read(tmp_path, SHEET, MOCKUP + junk).faults == []


def test_a_link_out_of_the_repository_is_not_read(tmp_path):
    read(tmp_path / "repo")
    (tmp_path / "repo" / PATH).rename(tmp_path / "outside.yaml")
    (tmp_path / "repo" / PATH).symlink_to(tmp_path / "outside.yaml")
    with pytest.raises(UsageError, match="not a plain file"):
        read_sheet(tmp_path / "repo", PATH)


@settings(max_examples=40)
@given(st.text(min_size=1, max_size=8), st.text(min_size=1, max_size=8))
def test_each_ticket_has_one_folder_of_its_own(one, other):
    assert folder_for(one).count("/") == 2 and folder_for(one).split("/")[2] not in ("", ".", "..")
    assert (folder_for(one) == folder_for(other)) == (one == other)


@settings(max_examples=40)
@given(st.data())
def test_a_damaged_sheet_gives_faults_and_never_a_crash(tmp_path_factory, data):
    sheet, mockup, path = data.draw(st.sampled_from([(SHEET, MOCKUP, PATH), (FICHE, MAQUETTE, FICHE_PATH)]))
    word = data.draw(st.sampled_from(list(re.finditer(r"\[.*?\]|[\w/]+", sheet))))
    damaged = (
        sheet[: word.start()] + data.draw(st.sampled_from(["", "[]", "{}", "x", "[{a: b}]"])) + sheet[word.end() :]
    )
    faults = said(tmp_path_factory.mktemp("sheet"), damaged, mockup, path)
    assert not faults or faults.startswith("docs/specs/")


def test_spec_check_takes_a_ticket_a_file_or_nothing(p):
    assert "There is no sheet under docs/specs/" in p.andon("spec", "check", exit=2).stderr
    read(p.path, SHEET.replace("Newest first.", "Old ones are deleted."))
    shown = p.andon("spec", "check", "T1").stdout
    assert "2 rules (1 assumed), 2 planned tests, a screen in 2 states" in shown and "would ask: Old ones" in shown
    p.write({FICHE_PATH: "regles: [\n"})
    p.andon("spec", "check", "sheet.yaml", cwd=p.path / "docs/specs/T1")
    sheets = json.loads(p.andon("spec", "check", "--json", exit=2).stdout)["sheets"]
    assert sheets[0]["faults"] == [] and "fiche.yaml:2: not valid YAML" in sheets[1]["faults"][0]
