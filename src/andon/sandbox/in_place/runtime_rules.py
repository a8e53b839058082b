"""What a job may read and write, as the sandbox runtime's settings and the rules that these cannot express."""

import json
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from andon.sandbox import system
from andon.sandbox.job import Job
from andon.sandbox.paths import follow, is_under_any, is_within
from andon.sandbox.toolbox import Toolbox

SEATBELT = "/usr/bin/sandbox-exec"
_PATTERN = re.compile(r"[][*?]")
"""The runtime takes a path that has one of these for a pattern, and has no way to quote them."""
_MASK = ("--ro-bind", os.devnull)
_SHARED = ("/tmp/claude", "/private/tmp/claude")
"""The runtime opens these to every sandbox, those of the user's own Claude Code included."""


class Rules:
    """Everything is hidden but what is listed here. All paths are real."""

    def __init__(self, job: Job, toolbox: Toolbox, state: str, own: Iterable[Path]) -> None:
        self._links = dict(toolbox.links)
        mounts = [mount for mount in (job.workspace, *job.mounts) if mount.mode != "copy"]
        written = [mount for mount in mounts if mount.mode == "write"]
        # What stands at these paths is the user's own version of what the job works on.
        originals = {self._real(mount.target) for mount in written} - {self._real(mount.source) for mount in written}
        private = {state, self._real(job.workspace.target), *originals, *_covered(job)}
        system_files = filter(os.path.exists, map(self._real, system.NAMES))
        tools = [path for path in (*toolbox.mounts, *system_files) if not is_under_any(path, private)]
        sources = [self._real(mount.source, must_exist=True) for mount in mounts]
        self.writable = [*(self._real(mount.source) for mount in written), *map(self._real, own)]
        for path in filter(_PATTERN.search, [*sources, *self.writable]):
            raise OSError(f"the sandbox runtime cannot open a path that has *, ? or a square bracket: {path}")
        self.readable = {part for path in (*tools, *sources) for part in self._without(path, private)}
        self.readable.update(self.writable)
        self._with_tools = {*tools, *map(os.path.dirname, tools)}
        self.hidden = [*toolbox.logins, *system.PRIVATE]
        self.read_only = list(_SHARED)
        self._links = {
            link: real for link, real in self._links.items() if not is_under_any(link, {*self.readable, *private})
        }

    def is_visible(self, path: str) -> bool:
        """Also true of an installation of which only parts are shown."""
        real = follow(path, links := dict[str, str]())
        if not all(link in self._links or is_under_any(link, self.readable) for link in links):
            return False
        return is_under_any(real, self.readable) or f"{real}/bin" in self._with_tools

    def settings(self, *, shares_loopback: bool, is_online: bool) -> dict[str, object]:
        on_linux = sys.platform == "linux"
        readable = [*self.readable, *(() if on_linux else system.DEVICES)]
        shared = (os.path.join(path, "*") for path in _SHARED if os.path.isdir(path))
        return {
            "filesystem": {
                "denyRead": ["/", *filter(os.path.exists, self.hidden), *shared],
                "allowRead": sorted(path for path in readable if not _PATTERN.search(path)),
                "allowWrite": [*self.writable, *(() if on_linux else system.DEVICES)],
                "denyWrite": [path for path in self.read_only if os.path.exists(path) and not _PATTERN.search(path)],
            },
            "network": {
                "allowedDomains": [],
                "deniedDomains": [],
                "allowLocalBinding": shares_loopback,
                "allowUnixSockets": self.writable,
                # On Linux no socket of the machine's is in sight.
                "allowAllUnixSockets": on_linux,
            },
            # Go and pip have macOS verify certificates, by a service that could be made to fetch any address.
            "enableWeakerNetworkIsolation": is_online,
            "bwrapPath": shutil.which("bwrap"),
            # It would only search the runtime's own folder.
            "ripgrep": {"command": "true"},
        }

    def for_bubblewrap(self, argv: Sequence[str]) -> list[str]:
        end = argv.index("--")
        more = ["--unshare-ipc"]
        # The runtime hides a folder under an empty one, which has none of the links that tools are found by.
        for link, real in self._links.items():
            more += ["--symlink", real, link] if os.path.dirname(link) != "/" else []
        # Nor may it take what is written there, and lose it.
        more += [word for at in range(end) if argv[at] == "--tmpfs" for word in ("--remount-ro", argv[at + 1])]
        if os.getuid() == 0:
            # The kernel lets root write its settings with no capability, and database servers refuse to be root.
            more += ["--ro-bind", "/proc/sys", "/proc/sys", "--uid", "65534", "--gid", "65534"]
        # A file that is hidden under /dev/null should read as empty, which takes a mount that allows devices.
        words = ("--dev-bind" if (*argv[at : at + 2],) == _MASK else argv[at] for at in range(end))
        return [*words, *more, *argv[end:]]

    def for_seatbelt(
        self, argv: Sequence[str], reached: Iterable[int], served: Collection[int], closed: Iterable[int]
    ) -> list[str]:
        """The runtime can open two ports or all of them. Of two rules that match, the later holds."""
        *_, profile, shell, option, command = argv
        rules = [profile, *(f'(allow network-outbound (remote ip "localhost:{port}"))' for port in (*reached, *served))]
        rules += [f'(allow network-bind network-inbound (local ip "localhost:{port}"))' for port in served]
        rules += [f'(deny network-outbound (remote ip "localhost:{port}"))' for port in closed]
        rules += ["(allow ipc-sysv-shm ipc-sysv-sem)"] if served else []  # PostgreSQL does not start without.
        # A link in the place of one of these folders would lead andon itself to the user's files.
        rules += [f"(deny file-write-unlink {_literal(path)})" for path in self.writable if os.path.isdir(path)]
        # Seatbelt asks about each link on the way to a file, and then about the file.
        rules += [f"(allow file-read-metadata {_literal(link)})" for link in self._links]
        return [SEATBELT, "-p", "\n".join(rules), shell, option, command]

    def _real(self, path: Path | str, *, must_exist: bool = False) -> str:
        if must_exist:
            os.stat(path)
        return follow(os.path.abspath(path), self._links)

    def _without(self, path: str, private: set[str]) -> Iterator[str]:
        """The parts of a folder that hold none of these. A rule against one would also hide the workspace within."""
        if not any(is_within(other, path) and other != path for other in private) or not os.path.isdir(path):
            yield path
            return
        for entry in list(os.scandir(path)):
            if entry.is_symlink():
                follow(entry.path, self._links)
            elif entry.path not in private:
                yield from self._without(entry.path, private)


def _literal(path: str) -> str:
    return f"(literal {json.dumps(path, ensure_ascii=False)})"


def _covered(job: Job) -> list[str]:
    """The parts of folders that are read which a mount should have covered, such as the logins in Go's cache."""
    return [
        os.path.realpath(outer.source / inner.target.relative_to(outer.target))
        for outer in job.mounts
        for inner in job.mounts
        if (outer.mode, inner.mode) == ("read", "write") and outer.target in inner.target.parents
    ]
