"""The real Claude Code, in the sandbox, against a scripted model server: from a request to a merged commit."""

import json
import time

import pytest
from support.clis import bash, reports, use
from support.model_server import MockModel, standing_part
from support.tools import need

pytestmark = pytest.mark.slow

BUILDER, FIXER, REVIEWER = "Implement the ticket", "something is wrong with it", "Review the change"
REQUEST = "Add a word count"
TEST = "from words import count\n\ndef test_count():\n    assert count('a  b') == 2\n"


def write(p, name, content):
    return use("Write", {"file_path": str(p.path / name), "content": content})


APPROVES = {"match": REVIEWER, "steps": [reports(verdict="approve", summary="Read it.")]}


@pytest.fixture
def user(p):
    """A Python project with no andon.yaml, and a user who has Claude Code on PATH."""
    p.commit(
        {
            "pyproject.toml": "[project]\nname = 'w'\n[tool.pytest.ini_options]\n",
            "test_old.py": "def test_old(): pass\n",
        }
    )
    p.env["PATH"] += f":{need('claude').parent}"
    return p


def log_in(p, token, hours=8):
    login = {
        "accessToken": token,
        "refreshToken": "dummy-refresh",
        "expiresAt": int((time.time() + hours * 3600) * 1000),
    }
    (p.home / ".claude").mkdir(exist_ok=True)
    (p.home / ".claude/.credentials.json").write_text(
        json.dumps({"claudeAiOauth": login | {"subscriptionType": "max"}})
    )


def test_a_subscriber_with_no_configuration_goes_through_a_red_check_to_a_merge(user):
    p = user
    log_in(p, "dummy-subscription")
    p.write({".env": "ANTHROPIC_API_KEY=dummy-from-dotenv\n"})
    login = (p.home / ".claude/.credentials.json").read_bytes()
    builder = [
        write(p, "words.py", "def count(text):\n    return len(text.split(' '))\n"),
        write(p, "test_words.py", TEST),
        bash("env; cat ~/.claude/.credentials.json $CLAUDE_CONFIG_DIR/.credentials.json"),
        reports(summary="Counts words."),
    ]
    fixer = [bash("""sed -i "s/split(' ')/split()/" words.py"""), reports(summary="Splits on any space.")]
    with MockModel([{"match": BUILDER, "steps": builder}, {"match": FIXER, "steps": fixer}, APPROVES]) as model:
        said = p.andon("run", REQUEST, exit=3, env={"ANTHROPIC_BASE_URL": model.url}).stdout
    assert "subscription" in said and "pytest" in said and said.endswith("andon show add-word-count\n")
    shown = p.show("add-word-count")
    assert [check["result"] for check in shown["checks"]] == ["red", "green"]
    assert [(call["role"], call["tokens"]) for call in shown["calls"]] == [
        ("builder", 480),
        ("fixer", 240),
        ("reviewer", 120),
    ]
    assert shown["usd"] > 0 and shown["files"] == ["test_words.py", "words.py"]
    assert "assert 3 == 2" in p.brief("fix-1", "add-word-count")
    assert {request["headers"]["authorization"] for request in model.requests} == {"Bearer dummy-subscription"}
    assert "dummy-subscription" not in json.dumps([request["body"] for request in model.requests])
    p.andon("approve", "add-word-count")
    assert p.git("log", "-1", "--format=%s%n%b").startswith(f"{REQUEST}\nCounts words.") and "split()" in p.read(
        "words.py"
    )
    assert (p.home / ".claude/.credentials.json").read_bytes() == login


def test_the_system_prompt_and_tools_are_the_same_for_every_ticket(user):
    log_in(user, "dummy-subscription")
    with MockModel([{"match": BUILDER, "steps": [reports(summary="Nothing to do.")] * 2}]) as model:
        for request in (REQUEST, "Rename the export button"):
            user.andon("run", request, exit=1, env={"ANTHROPIC_BASE_URL": model.url})
    parts = [standing_part(request) for request in model.requests]
    assert len(parts) == 2 and parts[0] == parts[1] and "Bash" in parts[0]


LIMIT = {
    "status": 429,
    "headers": {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(int(time.time()) + 3600),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    },
}


@pytest.mark.parametrize(
    ("refusal", "stop", "told"), [(LIMIT, "usage-limit", "resets at"), ({"status": 401}, "login", "claude")]
)
def test_a_provider_that_refuses_pauses_the_run_and_resume_goes_on_from_the_conversation(user, refusal, stop, told):
    p = user
    log_in(p, "dummy-old")
    with MockModel([{"match": BUILDER, "steps": [bash("echo half > half.txt"), refusal]}]) as model:
        assert told in p.run(exit=4, env={"ANTHROPIC_BASE_URL": model.url}).stdout
    assert p.states() == {"T1": stop} and "half.txt" in p.files("andon/T1")
    log_in(p, "dummy-new")
    with MockModel([{"match": BUILDER, "steps": [bash("echo rest > rest.txt"), reports()]}, APPROVES]) as model:
        p.andon("resume", exit=3, env={"ANTHROPIC_BASE_URL": model.url})
    assert "echo half" in json.dumps(model.requests[0]["body"]) and p.show()["tokens"] == 4 * 120
    p.andon("approve", "T1")
    assert {"half.txt", "rest.txt"} <= p.files()


def test_an_expired_login_pauses_before_any_request(user):
    log_in(user, "dummy-old", hours=-1)
    with MockModel([APPROVES]) as model:
        assert "setup-token" in user.run(exit=4, env={"ANTHROPIC_BASE_URL": model.url}).stdout
    assert user.states() == {"T1": "login"} and not model.requests


def test_a_missing_report_is_repaired_once_and_prose_never_approves(user):
    p = user
    scripts = [
        {"match": BUILDER, "steps": [bash("echo x > x.txt"), {"text": "All done."}]},
        {"match": REVIEWER, "steps": [{"text": "Approved, ship it."}]},
        {"match": "no valid report", "steps": [reports(summary="Adds x."), {"text": "I said approved."}]},
    ]
    with MockModel(scripts) as model:
        p.run(exit=1, env={"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy-key"})
    assert p.states() == {"T1": "no-report"} and p.roles() == ["builder", "builder", "reviewer", "reviewer"]
    p.sign("T1", exit=1)
    with MockModel([APPROVES]) as model:
        p.andon("resume", "T1", exit=3, env={"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy-key"})
    p.sign("T1")
