"""What a Python project asks for, and what an environment holds."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from andon.core.values import lookup
from andon.ecosystems import host
from andon.ecosystems.files import Files, join
from andon.ecosystems.manifests import canonical, requirement_lines, strings, table

_FOR_TESTS = re.compile(r"(^|[-_/])test(s|ing)?([-_.]|$)")
_FOR_DEVELOPERS = re.compile(r"(^|[-_/])(dev|develop|development|local)([-_.]|$)")


def name_of(requirement: str) -> str:
    """Empty for an option, a path or an address."""
    found = re.match(r"(\w[\w.-]*)\s*($|[\[<>=!~;@(])", requirement)
    return canonical(found[1]) if found else ""


class Site:
    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders

    @classmethod
    def of(cls, venv: Path) -> "Site":
        return cls(list(venv.glob("lib/*/site-packages")))

    @cached_property
    def _records(self) -> dict[str, Path]:
        paths = (path for folder in reversed(self.folders) for path in folder.glob("*-info"))
        return {canonical(path.stem.partition("-")[0]): path for path in paths}

    @cached_property
    def versions(self) -> dict[str, str]:
        return {name: [*path.stem.split("-"), ""][1] for name, path in self._records.items()}

    def last_install(self) -> float:
        return max((path.lstat().st_mtime for path in self._records.values()), default=0)

    def is_editable(self, name: str, source: Path) -> bool:
        if name not in self._records:
            return any(str(source) in host.read(link) for folder in self.folders for link in folder.glob("*.egg-link"))
        origin = host.read(self._records[name] / "direct_url.json").replace(" ", "")
        return '"editable":true' in origin and bool(re.search(rf'"{re.escape(source.as_uri())}/?"', origin))

    def satisfies(self, requirement: str) -> bool:
        """True also where it cannot be told: a marker speaks of an interpreter that is not this one."""
        name = name_of(requirement)
        if not name or ";" in requirement:
            return True
        if name in self.versions and re.search("[<>=]", requirement):
            from packaging.requirements import Requirement

            with suppress(ValueError):
                version = self.versions[name]
                return not version or Requirement(requirement).specifier.contains(version, prereleases=True)
        return name in self.versions


class Requirements(Struct):
    main: list[str] = []
    optional: dict[tuple[str, str], list[str]] = {}
    """By kind (`extra`, `group` or `file`) and name."""
    files: list[str] = []

    def choose(self, site: Site) -> list[tuple[str, str]]:
        """The optional sets that the user has installed, and those that the tests are likely to need."""
        main = set(map(name_of, self.main))

        def is_in_use(requirements: list[str]) -> bool:
            names = {name_of(each) for each in requirements if ";" not in each} - main - {""}
            return 2 * len(names & site.versions.keys()) > len(names)

        usual = _FOR_TESTS if any(_FOR_TESTS.search(name) for _, name in self.optional) else _FOR_DEVELOPERS
        return [key for key, requirements in self.optional.items() if usual.search(key[1]) or is_in_use(requirements)]

    def wanted(self, chosen: Iterable[tuple[str, str]]) -> list[str]:
        return self.main + [requirement for key in chosen for requirement in self.optional[key]]


def read_requirements(files: Files, manifests: list[dict[str, Any]]) -> Requirements:
    found = Requirements(files=files.glob("*requirements*.txt") + files.glob("requirements/*.txt"))
    for manifest in manifests:
        found.main += strings(table(manifest, "project").get("dependencies"))
    for name, listed in table(manifests[0], "project", "optional-dependencies").items():
        found.optional["extra", name] = strings(listed)
    groups = table(manifests[0], "dependency-groups")
    for name in groups:
        found.optional["group", name] = _group(groups, name)
    _add_poetry(found, table(manifests[0], "tool", "poetry"))
    _add_setuptools(found, files)
    if legacy := strings(table(manifests[0], "tool", "uv").get("dev-dependencies")):
        found.optional.setdefault(("group", "dev"), []).extend(legacy)
    # Beside a lock file, these are exports of it or serve another purpose.
    for path in [] if files.glob("uv.lock") + files.glob("poetry.lock") else found.files:
        if path == "requirements.txt":
            found.main += _lines(files, path)
        else:
            found.optional["file", path] = _lines(files, path)
    return found


def _group(groups: dict[str, Any], name: str) -> list[str]:
    def entries(name: str) -> Iterator[tuple[str, bool]]:
        for entry in groups[name] if isinstance(groups.get(name), list) else ():
            yield (entry, False) if isinstance(entry, str) else (str(lookup(entry, "include-group")), True)

    return _flattened(name, entries)


def _flattened(top: str, entries: Callable[[str], Iterable[tuple[str, bool]]]) -> list[str]:
    """`entries` gives requirements, and with True the names of the lists to include. Each list is read once."""
    found, names, seen = [], [top], {top}
    for name in names:
        for entry, is_list in entries(name):
            if not is_list:
                found.append(entry)
            elif entry not in seen:
                seen.add(entry)
                names.append(entry)
    return found


def _add_poetry(found: Requirements, poetry: dict[str, Any]) -> None:
    def unconditional(entries: dict[str, Any]) -> list[str]:
        plain = (name for name, spec in entries.items() if not isinstance(spec, list) and name != "python")
        return [
            name for name in plain if not table(entries[name]).keys() & {"optional", "markers", "python", "platform"}
        ]

    found.main += unconditional(table(poetry, "dependencies")) + unconditional(table(poetry, "dev-dependencies"))
    for name, group in table(poetry, "group").items():
        found.optional["group", name] = unconditional(table(group, "dependencies"))
    for name, listed in table(poetry, "extras").items():
        found.optional["extra", name] = strings(listed)


def _add_setuptools(found: Requirements, files: Files) -> None:
    """Only what is written out: setup.py is never run outside the sandbox."""
    found.main += requirement_lines(lookup(files.data("setup.cfg"), "options", "install_requires") or "")
    if not files.has("setup.py"):
        return
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for node in ast.walk(ast.parse(files.text("setup.py"))):
            with suppress(ValueError, TypeError):
                if isinstance(node, ast.keyword) and node.arg == "install_requires":
                    found.main += strings(ast.literal_eval(node.value))
                elif isinstance(node, ast.keyword) and node.arg == "extras_require":
                    extras = table(ast.literal_eval(node.value))
                    found.optional |= {("extra", str(name)): strings(listed) for name, listed in extras.items()}


def _lines(files: Files, path: str) -> list[str]:
    def entries(path: str) -> Iterator[tuple[str, bool]]:
        for line in requirement_lines(files.text(path)):
            included = re.fullmatch(r"(?:-r|--requirement)[ =]*+(\S++)", line)
            yield (join(path, f"../{included[1]}"), True) if included else (line, False)

    return _flattened(path, entries)
