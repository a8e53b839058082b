"""The file system that a job sees, as bubblewrap's options."""

import functools
import os
import stat
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from andon.sandbox import system
from andon.sandbox.bubblewrap import etc
from andon.sandbox.job import Mount
from andon.sandbox.paths import follow, is_under_any, is_within
from andon.sandbox.toolbox import Toolbox

FRESH_FOR = 60
"""Seconds for which jobs share one look at this machine's tools and settings."""

Options = dict[str, list[str]]
"""By target, which is the last word of each."""


class Inputs:
    """Descriptors that bubblewrap inherits and reads."""

    def __init__(self, stack: ExitStack) -> None:
        self.descriptors: list[int] = []
        self._stack = stack

    def of_file(self, path: str) -> str:
        return self._hand_on(os.open(path, os.O_RDONLY))

    def of_bytes(self, content: bytes) -> str:
        descriptor = _nameless_file()
        with open(descriptor, "wb", closefd=False) as file:
            file.write(content)
            file.seek(0)
        return self._hand_on(descriptor)

    def _hand_on(self, descriptor: int) -> str:
        self._stack.callback(os.close, descriptor)
        self.descriptors.append(descriptor)
        return str(descriptor)


class Layout:
    """Serves every job whose mounts have these targets, which are ordered by depth."""

    def __init__(self, toolbox: Toolbox, state: str, targets: Sequence[str]) -> None:
        self._state, self._links = state, dict(toolbox.links)
        self._targets: list[str] = []
        for target in targets:
            is_behind_link = is_under_any(target, self._links) and not is_under_any(target, self._targets)
            self._targets.append(follow(target, self._links) if is_behind_link else target)
        # A tool from the user's checkout must not show through, and one may have gone since it was found.
        hidden = {*self._targets, state}
        tools = [path for path in toolbox.mounts if not is_under_any(path, hidden) and os.path.exists(path)]
        self._logins = [path for path in toolbox.logins if not is_under_any(path, hidden)]
        self._mounted = {*self._targets, *tools}
        self._with_tools = {*self._mounted, *map(os.path.dirname, tools)}
        self._texts = {path: text for path, text in system.generated_files().items() if not is_under_any(path, hidden)}
        self._shared: Options = {folder: ["--tmpfs"] for folder in ("/tmp", "/var/tmp", toolbox.home)}
        for path in tools:
            self._bind(self._shared, path, path, ["--ro-bind-try", path])
        taken = {*self._mounted, *self._texts, state, "/proc", "/dev"}
        # Relative, because bubblewrap follows them before it has changed root.
        links = {
            link: os.path.relpath(real, os.path.dirname(link))
            for link, real in self._links.items()
            if not is_under_any(link, taken) and link not in self._shared
        }
        self._shared |= {link: ["--symlink", relative] for link, relative in links.items()}
        others = (*self._targets, toolbox.home)
        if "/etc" not in self._links and not any(path == "/" or is_within(path, "/etc") for path in others):
            with suppress(OSError):
                self._gather_etc(tools, links)

    def arrange(self, mounts: Sequence[tuple[Mount, str]], overlays: bool, inputs: Inputs) -> list[str]:
        """Each mount comes with the real path of its source."""
        options = dict(self._shared)
        for (mount, source), target in zip(mounts, self._targets, strict=True):
            self._bind(options, source, target, _mounting(mount, source, overlays, inputs))
        for path in filter(os.path.exists, self._logins):
            options[path] = ["--ro-bind-data", inputs.of_file(os.devnull)]
        for path, text in self._texts.items():
            options[path] = ["--file", inputs.of_bytes(text.encode())]
        options |= {"/proc": ["--proc"], "/dev": ["--dev"]}
        if os.getuid() == 0:
            # The kernel lets root write its settings, whatever id root has inside and with no capability.
            options["/proc/sys"] = ["--ro-bind", "/proc/sys"]
        # A folder sorts before what is in it.
        return [*[word for target in sorted(options) for word in (*options[target], target)], "--remount-ro", "/"]

    def is_visible(self, path: str) -> bool:
        """Also true of an installation of which only parts are mounted."""
        links: dict[str, str] = {}
        real = follow(path, links)
        if not all(link in self._links or is_under_any(link, self._mounted) for link in links):
            return False
        return is_under_any(real, self._mounted) or f"{real}/bin" in self._with_tools

    def _bind(self, options: Options, source: str, target: str, words: list[str]) -> None:
        options[target] = words
        if is_within(self._state, source) and self._state != source:
            options.setdefault(os.path.join(target, os.path.relpath(self._state, source)), ["--tmpfs"])

    def _gather_etc(self, tools: Sequence[str], links: dict[str, str]) -> None:
        """One mount in place of many. It is read-only, so it has no room for a job's own mounts."""
        paths = [path for path in tools if is_within(path, "/etc")]
        links = {link: relative for link, relative in links.items() if is_within(link, "/etc")}
        root, still_mounted = etc.prepare(Path(self._state, "sandbox/etc"), paths, links, self._texts)
        for path in {*paths, *links}.difference(still_mounted):
            del self._shared[path]
        self._shared["/etc"], self._texts = ["--ro-bind", f"{root}/etc"], {}


def find_layout(toolbox: Toolbox, state: str, targets: tuple[str, ...]) -> Layout:
    return _recent_layout(toolbox, state, targets, time.monotonic() // FRESH_FOR)


@functools.lru_cache(32)
def _recent_layout(toolbox: Toolbox, state: str, targets: tuple[str, ...], _period: float) -> Layout:
    return Layout(toolbox, state, targets)


def _mounting(mount: Mount, source: str, overlays: bool, inputs: Inputs) -> list[str]:
    if mount.mode == "write":
        return ["--bind", source]
    if mount.mode == "read" or not overlays:
        return ["--ro-bind", source]
    if os.path.isdir(source):
        return ["--overlay-src", source, "--tmp-overlay"]
    return ["--perms", f"{stat.S_IMODE(os.stat(source).st_mode):04o}", "--bind-data", inputs.of_file(source)]


def _nameless_file() -> int:
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):  # Some builds of Python lack it.
            return os.memfd_create("andon")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
