"""andon and its peers, each set up to take the same work through the same instant agent."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PEERS = {"orkestra": "orkestra-runtime==0.5.5", "grimoire": "grimoire-kit==3.69.0"}

ANDON_AGENT = """#!/bin/sh
cat > /dev/null
case $ANDON_ROLE in
builder) sleep {seconds}; echo done > "$ANDON_TICKET.txt"; echo '{{"status":"done"}}' ;;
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
*) job=${{brief#*JOB_}}; sleep {seconds}; echo done > "${{job%%_END*}}.txt"; answer=null ;;
esac
echo '{{"type":"result","status":"ok","final_text":"done","structured":'"$answer"'}}'
"""

PINS = '{"status":"done","pins":{"out":{"contract":"c"}}}'

FLOOR = """
mkdir ../files ../call; agent=$(command -v fake); export GIT_DIR=$PWD/.git GIT_INDEX_FILE=$PWD/../index; cd ../files
export GIT_WORK_TREE=$PWD; commit=$(git rev-parse main)
check_out() { git read-tree --reset -u $commit; git clean -ffdxq; }
contained() {
    bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr --symlink usr/bin /bin \\
        --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --bind . /work \\
        --ro-bind "$GIT_DIR" /run/git --bind ../call /run/call --ro-bind "$agent" /run/fake --chdir /work \\
        "$@" </dev/null
}
for n in $(seq 0 $(($1 - 1))); do
    check_out; contained --setenv ANDON_STEP n$n --setenv ANDON_REPORT /run/call/report /run/fake
    git add --all; commit=$(git commit-tree -m n$n -p $commit "$(git write-tree)")
    git update-ref refs/heads/floor $commit
    check_out; contained sh check.sh
done
"""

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
    files: dict[str, str]
    agent: str
    command: str
    proof: str = "true"
    """Passes if the work was done. No tool is taken at its exit code."""


def _landed(tickets: list[str]) -> str:
    return " && ".join(f"git cat-file -e main:{name}.txt" for name in tickets)


def andon(tickets: list[str], seconds: int) -> Job:
    files = {"andon.yaml": "agents: {default: {command: [fake]}}\nchecks: {test: sh check.sh}\n"}
    start = f"andon run 'Write a file' --id {tickets[0]}"
    if len(tickets) > 1:
        files[".andon/plan.yaml"] = json.dumps({"tickets": [{"id": name, "title": name} for name in tickets]})
        start = "andon wave --jobs 4"
    # As a user does it: each change is shown before it is signed.
    shows = "".join(f"andon show {name}; " for name in tickets)
    return Job(
        files,
        ANDON_AGENT.format(seconds=seconds),
        f"{start}; {shows}andon approve {' '.join(tickets)}",
        _landed(tickets),
    )


def andon_by_grant(tickets: list[str], seconds: int) -> Job:
    job = andon(tickets, seconds)
    return Job(
        job.files, job.agent, "andon grant --scope wave --max-tokens 1M --until +1h; andon wave --jobs 4", job.proof
    )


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
    return Job(files, agent, "orkestra run && orkestra accept --yes", _landed(tickets))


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
    return Job(
        andon(["t1"], 0).files | _blueprint(nodes), agent, command, f"git show main:last.txt | grep -x n{nodes - 1}"
    )


def grimoire_chain(nodes: int) -> Job:
    provider = {"id": "fake", "enabled": True, "provider_type": "local", "currency": "local"}
    provider |= {"invocation": "fake {prompt}", "models": [{"id": "m", "tier": "cheap"}]}
    files = {"_grimoire/standard/llm-provider-registry.yaml": json.dumps({"providers": [provider]})}
    agent = "#!/bin/sh\nrest=${1#*dans le fichier }\necho x >> calls.txt\n"
    agent += f"""echo '{PINS}' > "${{rest%%[[:space:]]*}}"\n"""
    command = "grimoire flow run bench.blueprint.json --executor dispatch"
    return Job(files | _blueprint(nodes), agent, command, f'test "$(wc -l < calls.txt)" = {nodes}')


def bare_chain(nodes: int) -> Job:
    """The git and bubblewrap calls that a node needs, and nothing else."""
    return Job(
        {"floor.sh": FLOOR},
        andon_chain(nodes).agent,
        f"sh floor.sh {nodes}",
        f"git show floor:last.txt | grep -x n{nodes - 1}",
    )


def install(folder: Path, python: str) -> list[Path]:
    """Each in a virtual environment of its own, on the same interpreter, with its bytecode compiled."""
    uv = Path(sys.executable).with_name("uv")
    packages = {"andon": str(ROOT), **PEERS}
    for name, package in packages.items():
        subprocess.run([uv, "venv", "-q", "-p", python, folder / name], check=True)
        options = ("-q", "--compile-bytecode", "--reinstall-package", "andon", "-p", folder / name)
        subprocess.run([uv, "pip", "install", *options, package], check=True)
    return [folder / name / "bin" for name in packages]
