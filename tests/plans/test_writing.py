import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from andon.core.errors import UsageError
from andon.core.settings import Settings
from andon.core.ticket import fault_in_id
from andon.project.plan import read_plan
from andon.project.plan.writing import Draft

SETTINGS = Settings(plan="plan.yaml")
STYLES = [
    "",
    "# Only a comment",
    "tickets:  # none yet\nprefix: T\n",
    "tickets: []\n",
    "\ufefftickets:\r\n-   id: T1  # é 🙂\r\n    title: 'One'\r\n    body: |\r\n      Text\r\n\r\n# End\r\n",
    "tickets:\n  - {id: T1, title: One}  # first",
    "tickets: [{id: T1, title: One},]\n",
    json.dumps({"tickets": [{"id": "T1", "title": "One"}]}, indent=1),
    "lots:\n  - id: T1\n    after:\n    notes:\n      - text: a\n    # why\nlater: kept\n",
]
texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from("\n #:-'\"\\,[{"))
filled = texts.map(str.strip).filter(bool) | st.sampled_from(["no", "null", "~", "1.10", "a: b", "- x", "a\n---\n b"])


def draft(folder, text=None):
    if text is not None:
        (folder / "plan.yaml").write_bytes(text.encode())
    return Draft(folder, folder / "plan.yaml")


def text_in(folder):
    return (folder / "plan.yaml").read_bytes().decode()


@settings(max_examples=150)
@given(st.sampled_from(STYLES), filled.filter(lambda name: name != "T1" and not fault_in_id(name)), *[filled] * 3)
def test_any_text_reads_back_as_it_was_added_or_edited(tmp_path_factory, style, name, title, body, later):
    folder = tmp_path_factory.getbasetemp()
    assert draft(folder, style).add({"id": name, "title": title, "body": body}) == name
    ticket = read_plan(folder, SETTINGS).tickets[name]
    assert (ticket.title, ticket.body) == (title, body)
    draft(folder).add_task(name, {"title": later})
    draft(folder).edit(name, {"title": body, "body": later, "uses": [title]})
    ticket = read_plan(folder, SETTINGS).tickets[name]
    assert (ticket.title, ticket.body, ticket.uses, ticket.tasks[0].title) == (body, later, (title,), later)


def test_only_what_is_asked_for_changes(tmp_path):
    before = """\
# Our plan
lots:
-   id: APP-008   # keep
    title: "Old"  # and this
    visible: true
    colour: {red: 1}

-   {id: APP-009, title: Flow, spec: true, estimate: 1}

-   id: APP-010
    title: Last
# The end
"""
    after = """\
# Our plan
lots:
-   id: APP-008   # keep
    title: 'no'  # and this
    colour: {red: 1}
    body: |-
      Two

      parts

-   {id: APP-009, title: Flow, after: [APP-008]}

-   id: APP-010
    title: Last
    tasks:
      - id: t1
        title: Part
        status: done
# The end
"""
    draft(tmp_path, before.replace("\n", "\r\n")).edit(
        "APP-008", {"title": "no", "visible": None, "body": "Two\n\nparts"}
    )
    draft(tmp_path).edit("APP-009", {"spec": None, "estimate": None, "after": ["APP-008"]})
    assert draft(tmp_path).add_task("APP-010", {"title": "Part"}) == "APP-010/t1"
    draft(tmp_path).edit("APP-010/t1", {"status": "done"})
    assert text_in(tmp_path) == after.replace("\n", "\r\n")
    assert draft(tmp_path).add({"title": "Next"}, taken=["APP-011"]) == "APP-012"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"after": ["B"]}, "a cycle: A after B after A"),
        ({"after": ["Z"]}, "'Z', which is not in the plan"),
        ({"screen": "page"}, "not visible"),
        ({"priority": "soon"}, "priority: found 'soon'"),
        ({"estimate": 2}, "without another"),
    ],
)
def test_a_change_that_would_spoil_the_plan_is_not_written(tmp_path, fields, cause):
    text = "tickets:\n  - &a {id: A, title: x}\n  - {<<: *a, id: B, after: A}\n"
    with pytest.raises(UsageError, match=cause):
        draft(tmp_path, text).edit("A", fields)
    assert text_in(tmp_path) == text and len(list(tmp_path.iterdir())) == 1


def test_an_edit_can_mend_a_wrong_plan(tmp_path):
    draft(tmp_path, "tickets:\n  - {id: A, title: x, after: A}\n").edit("A", {"after": None})
    assert text_in(tmp_path) == "tickets:\n  - {id: A, title: x}\n"


def test_a_linked_plan_stays_linked_and_keeps_its_mode(tmp_path):
    (tmp_path / "real.yaml").touch(0o640)
    (tmp_path / "plan.yaml").symlink_to("real.yaml")
    draft(tmp_path).add({"title": "One"})
    assert "One" in (tmp_path / "real.yaml").read_text() and (tmp_path / "real.yaml").stat().st_mode & 0o777 == 0o640


def test_a_foreign_plan_is_never_written(tmp_path):
    (tmp_path / "cadence.yaml").write_text("plan: {path: plan.yaml, lots: items}")
    with pytest.raises(UsageError, match="another tool's plan"):
        draft(tmp_path, "items: []")
