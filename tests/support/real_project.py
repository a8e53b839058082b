"""A project with real tools and dependencies, configured by `andon init` alone."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from support.project import APPROVE, DONE, Project
from support.tools import GO_CACHE, need

_INHERITED = re.compile(r".*_(CERT_FILE|CERT_DIR|CA_CERTS|PROXY|proxy|INDEX_URL|DEFAULT_INDEX|config_registry)")


class RealProject(Project):
    def __init__(self, folder, *programs):
        super().__init__(folder)
        self.env["PATH"] += "".join(f":{need(program).parent}" for program in programs)
        self.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        self.env |= {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}

    def spare_go_its_library(self):
        """Puts a `go` first on PATH that fills an empty build cache with the compiled standard library."""
        seed, cache = self.folder / "go/seed", "~/.cache/go-build"
        if not GO_CACHE.is_dir():
            return
        shutil.copytree(GO_CACHE, seed)
        fill = f"[ -d {cache}/00 ] || {{ mkdir -p {cache} && cp -R '{seed}/.' {cache}; }}"
        seed.with_name("go").write_text(f"#!/bin/sh\n{fill}\nexec '{need('go')}' \"$@\"\n")
        seed.with_name("go").chmod(0o755)
        self.env["PATH"] = f"{seed.parent}:{self.env['PATH']}"

    def sh(self, command):
        done = subprocess.run(command, shell=True, cwd=self.path, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def init(self, **builders):
        """Keeps all that `andon init` writes but the agent, which becomes one script for each ticket's builder."""
        self.sh("git add -A && git commit -qm Start --allow-empty")
        self.andon("init")
        arms = "".join(f"builder-{ticket})\n{script}\n;;\n" for ticket, script in builders.items())
        script = f'set -e\n{DONE}case "$ANDON_ROLE-$ANDON_TICKET" in\n{arms}reviewer-*)\n{APPROVE};;\nesac\n'
        agent = json.dumps({"command": ["sh", "-c", script]})
        written = (self.path / "andon.yaml").read_text()
        self.commit({"andon.yaml": re.sub(r"(?m)^  default: .*", lambda _: f"  default: {agent}", written)})

    def results(self, ticket):
        return [check["result"] for check in self.show(ticket)["checks"]]
