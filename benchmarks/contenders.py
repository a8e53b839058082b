"""andon and its peers, each set up to take the same work through the same instant agent."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = {
    "andon": str(ROOT),
    "orkestra": "orkestra-runtime==0.5.5",
    "grimoire": "grimoire-kit==3.69.0",
    "bernstein": "bernstein==3.23.0",
}

ANDON_AGENT = """#!/bin/sh
cat > /dev/null
case $ANDON_ROLE in
builder) sleep {seconds}; echo done >> "$ANDON_TICKET.txt"; echo '{{"status":"done"}}' ;;
*) echo '{{"status":"done","verdict":"approve"}}' ;;
esac > "$ANDON_REPORT"
"""

ORKESTRA_AGENT = """#!/bin/sh
[ "$1" = --orkestra-detect ] && exec echo '{{"protocol":"orkestra-jsonl/1","version":"1"}}'
brief=$(cat)
case $brief in
*'"DirectorAnalysis"'*) answer='{{"summary":"x"}}' ;;
*'"DirectorPlan"'*) answer='{plan}' ;;
*'"PlanChallenge"'*) answer='{{"verdict":"accept"}}' ;;
*'"ReviewVerdict"'*) answer='{{"approve":true}}' ;;
*'"ReassignmentAdvice"'*) answer='{{"escalate_to_human":true}}' ;;
*) job=${{brief#*JOB_}}; sleep {seconds}; echo done >> "${{job%%_END*}}.txt"; answer=null ;;
esac
echo '{{"type":"result","status":"ok","final_text":"done","structured":'"$answer"'}}'
"""

BERNSTEIN_AGENT = """#!/bin/sh
for prompt; do :; done
for job in $(echo "$prompt" | grep -o 'JOB_[a-z0-9]*_END' | sort -u); do
    job=${{job#JOB_}}; sleep {seconds}; echo done > "${{job%_END}}.txt"; git add -A; git commit -qm "$job"
done
"""

# Prints what pytest would, once the builder has been at work.
FAILING_SUITE = """[ -e t1.txt ] || exit 0
awk 'BEGIN {{
    print "=================================== FAILURES ==================================="
    for (n = 0; n < {failures}; n++) {{
        print "_________________________________ test_case_" n " _________________________________"
        print ">       assert total(" n ") == 0\\nE       AssertionError: off by " n "\\n"
        print "tests/test_sums.py:" n ": AssertionError"
        print "----------------------------- Captured stdout call -----------------------------"
        for (line = 0; line < {size} / {failures} / 40; line++) printf "adding row %12d of sheet %6d\\n", line, n
    }}
    print "=========================== short test summary info ============================"
    for (n = 0; n < {failures}; n++) print "FAILED tests/test_sums.py::test_case_" n " - AssertionError: off by " n
    print "============================= {failures} failed in 9.00s ============================="
}}'
exit 1
"""

PINS = '{"status":"done","pins":{"out":{"contract":"c"}}}'

PLAIN_CLIS = {
    "claude": 'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude -p "$1"',
    "codex": """codex exec --model gpt-6.2-sol -c model_provider=mock -c analytics.enabled=false \\
        -c "model_providers.mock={name='mock', base_url='$OPENAI_BASE_URL'}" "$1" """,
    "gemini": """mkdir ~/.gemini
        echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' > ~/.gemini/settings.json
        gemini --skip-trust --approval-mode yolo --model flash -p "$1" """,
    "opencode": """export GOOGLE_GENERATIVE_AI_API_KEY=dummy OPENCODE_DISABLE_MODELS_FETCH=1
        export OPENCODE_CONFIG_CONTENT='{"provider": {"google": {"options":
            {"baseURL": "{env:GOOGLE_GEMINI_BASE_URL}/v1beta"}}}}'
        opencode run --model google/gemini-3.8-flash "$1" """,
    "pi": """mkdir -p ~/.pi/agent
        printf '{"providers": {"anthropic": {"baseUrl": "%s"}}}' "$ANTHROPIC_BASE_URL" > ~/.pi/agent/models.json
        pi -p --offline --model anthropic/claude-sonnet-5-5 "$1" """,
}
"""Each as it comes, with no more than it takes to reach the scripted model."""

ORKESTRA_CONFIG = """version = 1
project = {name = "bench"}
agents.a = {adapter = "external", command = ["fake"]}
agents.b = {adapter = "external", command = ["fake"]}
director = {agent = "a"}
policy = {max_concurrency = 4}
verify = {commands = ["sh check.sh"]}
probes = {mode = "off"}
"""


@dataclass(frozen=True)
class Job:
    tool: str
    files: dict[str, str]
    agent: str
    command: str
    proof: str = "true"
    """Passes if the work was done, as often as $RUNS says. No tool is taken at its exit code."""
    prepare: str = ""
    """Run once beforehand, and not timed."""
    agent_name: str = "fake"
    bulk: int = 0
    """How many more files the repository has."""

    def with_files(self, files: dict[str, str]) -> "Job":
        return replace(self, files=self.files | files)

    def then(self, command: str, proof: str) -> "Job":
        return replace(self, prepare=self.command, command=command, proof=proof)


def _landed(tickets: list[str], branch: str = "main") -> str:
    return " && ".join(f'[ "$(git show {branch}:{name}.txt | wc -l)" = $RUNS ]' for name in tickets)


def andon(tickets: list[str], seconds: int, jobs: int = 4) -> Job:
    """As a user does it by hand: each change is shown before it is signed."""
    files = {"andon.yaml": "agents: {default: {command: [fake]}}\nchecks: {test: sh check.sh}\n"}
    start, names = f"andon run 'Write a file' --id {tickets[0]}", " ".join(tickets)
    if len(tickets) > 1:
        files[".andon/plan.yaml"] = json.dumps({"tickets": [{"id": name, "title": name} for name in tickets]})
        start = f"andon wave --jobs {jobs}"
    command = f"{start}; andon show {names}; andon approve {names}"
    return Job("andon", files, ANDON_AGENT.format(seconds=seconds), command, _landed(tickets))


def andon_by_grant(tickets: list[str], seconds: int, jobs: int = 4) -> Job:
    job = andon(tickets, seconds, jobs)
    return replace(job, command=f"{job.command.partition(';')[0]} --grant-until +1h")


def andon_by_earlier_grant(tickets: list[str], seconds: int) -> Job:
    command = "andon grant --scope wave --max-tokens 1M --until +1h; andon wave --jobs 4"
    return replace(andon(tickets, seconds), command=command)


def andon_with_failures(failures: int, size: int) -> Job:
    job = andon(["t1"], 0).with_files({"check.sh": FAILING_SUITE.format(failures=failures, size=size)})
    return replace(job, command="andon run 'Write a file' --id t1", proof="true")


def _floor(agent: str, words: str, proof: str) -> Job:
    return Job("", {"floor.sh": Path(__file__).with_name("floor.sh").read_text()}, agent, f"sh floor.sh {words}", proof)


def floor(tickets: list[str], seconds: int) -> Job:
    words = f"tickets {min(len(tickets), 4)} {' '.join(tickets)}"
    return _floor(ANDON_AGENT.format(seconds=seconds), words, _landed(tickets))


def bernstein(tickets: list[str], seconds: int) -> Job:
    """It refuses to work on main, needs its loopback, and goes on in the background."""
    signals = [{"type": "test_passes", "command": "sh check.sh"}]
    steps = [
        {"title": name, "description": f"JOB_{name}_END", "role": "backend", "completion_signals": signals}
        for name in tickets
    ]
    shared = {"cli": "generic", "max_agents": 4}
    files = {
        "bernstein.yaml": json.dumps(shared | {"goal": "bench", "model": "sonnet", "internal_llm_provider": "none"}),
        "plan.yaml": json.dumps(shared | {"name": "bench", "stages": [{"name": "s", "steps": steps}]}),
        ".sdd/runtime/run_config.json": '{"merge_strategy": "direct"}',
        ".gitignore": ".sdd/\n",
    }
    proof = "git cat-file -e " + " && git cat-file -e ".join(f"work:{name}.txt" for name in tickets)
    loopback = (
        'import fcntl, socket; fcntl.ioctl(socket.socket(), 0x8914, b"lo".ljust(16, b"\\0") + b"A".ljust(24, b"\\0"))'
    )
    command = f"python -S -c '{loopback}'; bernstein run plan.yaml --auto-approve; "
    command += f"for _ in $(seq 3000); do {proof} && break; sleep 0.1; done 2> /dev/null"
    agent = BERNSTEIN_AGENT.format(seconds=seconds)
    return Job("bernstein", files, agent, command, proof, "git switch -qc work", "generic-cli")


def orkestra(tickets: list[str], seconds: int) -> Job:
    tasks = [
        {
            "task": {"key": name, "title": name, "kind": "implement", "description": f"JOB_{name}_END"},
            "assignment": {"primary": "a", "reviewers": ["b"]},
        }
        for name in tickets
    ]
    files = {"SPEC.md": "Write the files.\n", ".orkestra/config.toml": ORKESTRA_CONFIG, ".gitignore": ".orkestra/\n"}
    agent = ORKESTRA_AGENT.format(seconds=seconds, plan=json.dumps({"tasks": tasks}))
    return Job("orkestra", files, agent, "orkestra run && orkestra accept --yes", _landed(tickets))


def _blueprint(nodes: int) -> dict[str, str]:
    pins = [{"id": side, "direction": side, "contract": "c"} for side in ("in", "out")]
    node = {"kind": "pattern", "ref": "DEV-01", "acceptance": [{"run": "sh check.sh"}]}
    chain = {
        "nodes": [node | {"id": f"n{n}", "pins": pins if n else pins[1:]} for n in range(nodes)],
        "edges": [{"from": f"n{n - 1}.out", "to": f"n{n}.in"} for n in range(1, nodes)],
    }
    return {"bench.blueprint.json": json.dumps({"blueprintVersion": 1, "id": "bench", **chain})}


def andon_chain(nodes: int) -> Job:
    agent = f"""#!/bin/sh\ncat > /dev/null\necho "$ANDON_STEP" > last.txt\necho '{PINS}' > "$ANDON_REPORT"\n"""
    command = "andon flow run bench.blueprint.json --id t1; andon show t1; andon approve t1"
    proof = f"git show main:last.txt | grep -x n{nodes - 1}"
    return Job("andon", andon(["t1"], 0).files | _blueprint(nodes), agent, command, proof)


def grimoire_chain(nodes: int) -> Job:
    provider = {"id": "fake", "enabled": True, "provider_type": "local", "currency": "local"}
    provider |= {"invocation": "fake {prompt}", "models": [{"id": "m", "tier": "cheap"}]}
    files = {"_grimoire/standard/llm-provider-registry.yaml": json.dumps({"providers": [provider]})}
    agent = "#!/bin/sh\nrest=${1#*dans le fichier }\necho x >> calls.txt\n"
    agent += f"""echo '{PINS}' > "${{rest%%[[:space:]]*}}"\n"""
    command = "grimoire flow run bench.blueprint.json --executor dispatch"
    return Job("grimoire", files | _blueprint(nodes), agent, command, f'test "$(wc -l < calls.txt)" = {nodes}')


def floor_chain(nodes: int) -> Job:
    proof = f"git show floor/n{nodes - 1}:last.txt | grep -x n{nodes - 1}"
    return _floor(andon_chain(nodes).agent, f"chain {nodes}", proof)
