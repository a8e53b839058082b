import pytest

from andon.core.draw import Backlog
from andon.core.errors import UsageError
from andon.core.ticket import Gate, Neighbour, Task

RAF = """\
version: 1
project: pantry
prefix: T
acknowledged: [{sha: abc}]
lots:
  - {id: T1, title: Store packets, status: done, review: {date: 2030-01-02, verdict: }, priority: haute}
  - id: T2
    title: Stale
    goal: Expire packets
    estimate: 0.5
    after: T1
    public: Packets expire
    repos: [../api, {path: ../shop, cite: pantry}, ../api]
    notes: [{date: 2030-01-02, text: Three years, not two}]
    tasks: [{id: t1, title: Store the date, status: done}, {id: t2, title: Warn}, {id: t3, status: dropped}]
  - {id: T3, title: "Format (A\u0300 de\u0301cider)"}
  - {id: T4, title: Weed, every: 7, last: 2030-01-01}
  - {id: T5, title: Print labels, local: true}
  - {id: T6, title: Compare, gate: {count: 2, screen: page}}
  - {id: T7, title: Never, gate: {count: 2, colour: red}}
"""
MAPPING = """\
plan:
  path: work.yaml
  lots: items
  fields: {id: [key, ref], title: name, status: stage, estimate: size, after: needs}
  statuses: {todo: [open, Next up], done: shipped}
  estimates: {S: 0.5}
"""


def own(*tickets):
    return "tickets:\n" + "".join(f"  - {{{ticket}}}\n" for ticket in tickets)


def test_ids_and_titles_are_text_as_typed(read):
    tickets = read(own("id: 1.10, title: no, status: DONE", "id: 007, title: 1e3, after: 1.10, estimate: 2 days"))
    assert [(t.id, t.title, t.status, t.after, t.estimate) for t in tickets.values()] == [
        ("1.10", "no", "done", (), None),
        ("007", "1e3", "todo", ("1.10",), 2),
    ]


def test_a_title_that_yaml_would_cut_at_an_issues_number_is_refused(read):
    plan = "tickets:\n  - id: T1 #7\n    title: {}\n"
    with pytest.raises(UsageError, match=":3: YAML takes all from '#12'"):
        read(plan.format("Fix bug #12 in the parser"))
    for title in ("'Fix #12' #3", "Fix # 12"):
        assert read(plan.format(title))["T1"].title.startswith("Fix")


def test_priorities_share_one_scale_and_quick_wins_lead_within_it(read):
    fields = ["priority: low", "", "quickwin: yes", "priority: 1", "priority: High", "priority: P0", "priority: 7"]
    tickets = read(own(*(f"id: {name}, title: x, {more}" for name, more in zip("ABCDEFG", fields, strict=True))))
    assert "".join(ticket.id for ticket in Backlog(tickets).in_order()) == "FDECBAG"


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        (own("id: A, titel: x"), ":2: tickets[1]: unknown key 'titel'", "'title'"),
        ("tikets: []", ":1: unknown key 'tikets'", "'tickets'"),
        ("- {id: A, title: x}", ":1: this is not a plan", "tickets:"),
        (own("id: A"), ":2: A has no title", "title"),
        (own("id: A, title: x", "id: A, title: y"), ":3: the id A is taken, at .andon/plan.yaml:2", "its own"),
        (own("id: T1, title: x", "id: T2, title: y, after: t1"), ":3: T2 comes after 't1'", "'T1'"),
        (own("id: A, title: x, after: A"), ":2: a cycle: A after A", "after"),
        (
            own(*(f"id: {a}, title: x, after: {b}" for a, b in ("AB", "BC", "CB"))),
            ":3: a cycle: B after C after B.",
            "",
        ),
        (own("id: ' A', title: x"), ":2: ' A' cannot be an id", "T1"),
        (own("id: A, title: x, screen: page"), ":2: A has a screen and is not visible", "visible"),
        (own("id: A, title: x, gate: {count: 2}"), ":2: the gate of A could never open", "spec: true"),
        (own("id: A, title: x, estimate: 4h"), "estimate: found '4h'", "days"),
        (own("id: A, title: x, priority: -1"), "priority: found '-1'", "P0 goes first"),
        (own("id: A, title: x, budget: lots"), "budget: found 'lots'", "800k"),
    ],
)
def test_a_wrong_plan_is_refused_with_line_cause_and_remedy(read, text, cause, remedy):
    with pytest.raises(UsageError) as refusal:
        read(text)
    assert refusal.value.cause.startswith(".andon/plan.yaml:") and cause in refusal.value.cause
    assert remedy in refusal.value.remedy


def test_a_chain_of_thousands_is_read_and_named_briefly_when_it_closes(read):
    chain = [f"id: T{n}, title: x, after: T{n + 1}" for n in range(5000)]
    assert len(read(own(*chain, "id: T5000, title: x"))) == 5001
    with pytest.raises(UsageError, match=r"T0 after T1 .* T11 after 4989 more after T0\.$"):
        read(own(*chain, "id: T5000, title: x, after: T0"))


def test_a_setting_that_names_no_file_is_refused_unless_it_is_the_default(read):
    assert read("plan: .andon/plan.yaml", "andon.yaml") == {}
    with pytest.raises(UsageError, match=r"andon\.yaml: plan: there is no file todo\.yaml"):
        read("plan: todo.yaml", "andon.yaml")


@pytest.mark.parametrize("place", [".cadence/raf.yaml", "docs/plan/raf.yaml"])
def test_raf_is_read_as_it_is(read, place):
    tickets = read(RAF, place)
    second = tickets["T2"]
    assert (second.title, second.estimate, second.after) == ("Expire packets", 0.5, ("T1",))
    assert second.repos == (Neighbour("../api"), Neighbour("../shop", "pantry"))
    assert second.tasks == (Task("t1", "Store the date", True), Task("t2", "Warn"))
    assert (tickets["T6"].gate, tickets["T7"].gate) == (Gate(2, "page"), Gate())
    assert [name for name, ticket in tickets.items() if not Backlog(tickets).obstacle(ticket)] == ["T2"]


def test_a_ticket_may_come_after_an_archived_one(read):
    archive = {".cadence/archive/2030.yaml": "lots: [{id: L1, status: done}]"}
    tickets = read("lots: [{id: L2, after: L1}]", ".cadence/raf.yaml", archive)
    assert Backlog(tickets).obstacle(tickets["L2"]) is None


def test_a_foreign_plan_is_read_through_its_mapping(read):
    text = """\
items:
  - {key: A, ref: other, name: First, stage: shipped, spec: docs/a.md, priority: [x]}
  - {ref: B, name: Second, stage: next up, size: S, needs: [A], notes: Mind the cache}
  - {ref: B/t1, name: Part, parent: B, stage: shipped}
  - {ref: C, name: Third, needs: B/t1, size: 3}
"""
    a, b, c = read(text, "work.yaml", {"cadence.yaml": MAPPING}).values()
    assert (a.id, a.status, a.spec) == ("A", "done", False)
    assert (b.status, b.estimate, b.notes, b.tasks) == ("todo", 0.5, ("Mind the cache",), (Task("t1", "Part", True),))
    assert (c.after, c.estimate) == (("B",), 3)


def test_a_foreign_status_is_never_guessed(read):
    with pytest.raises(UsageError, match=r"work\.yaml:3: items\[1\]: the status 'parked'") as refusal:
        read("items:\n  - key: A\n    stage: parked\n", "work.yaml", {"cadence.yaml": MAPPING})
    assert "plan.statuses" in refusal.value.remedy


def test_another_products_cadence_yaml_is_left_alone(read):
    assert read("persistence: {{ .Env.STORE }}: [", "cadence.yaml") == {}
