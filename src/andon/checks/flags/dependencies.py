"""The packages that a manifest or lock file names. A new version is no news; a new name or origin is."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from andon.checks.flags import paths
from andon.checks.flags.file import File
from andon.core.values import dig, lookup
from andon.ecosystems.manifests import (
    as_text,
    canonical,
    crate_tables,
    parse,
    requirement_lines,
    strings,
    table,
)

Lister = Callable[[str], Iterable[str]]


def lists_packages(path: str) -> bool:
    return _lister(path) is not None


def new_packages(file: File) -> set[str]:
    lister = _lister(file.path)
    return set(lister(as_text(file.new))) - set(lister(as_text(file.old))) if lister else set()


def _lister(path: str) -> Lister | None:
    if paths.is_sample(path):
        return None
    if re.search(r"(?:^|/)(?:[\w.-]*requirements[\w.-]*|requirements/[^/]+)\.(?:txt|in)\Z", path):
        return _requirements
    return _LISTERS.get(posixpath.basename(path))


def _requirements(text: str) -> Iterator[str]:
    for line in requirement_lines(text):
        if "://" in line:
            yield line  # An archive, a repository or another index.
        elif name := re.match(r"[A-Za-z0-9][\w.-]*", line):
            yield canonical(name[0])


def _with_origin(packages: dict[str, Any]) -> Iterator[str]:
    """From a TOML table by name. The project's own packages are left out."""
    for name, spec in packages.items():
        if not (lookup(spec, "path") or lookup(spec, "workspace")):
            origin = next(filter(None, (lookup(spec, key) for key in ("git", "url", "registry", "index"))), None)
            yield f"{lookup(spec, 'package') or name}{f' from {origin}' if origin else ''}"


def _pyproject(text: str) -> Iterator[str]:
    data = parse("pyproject.toml", text)
    keys = ("project.dependencies", "build-system.requires", "tool.uv.dev-dependencies")
    lists = [dig(data, key) for key in keys]
    for key in ("project.optional-dependencies", "dependency-groups", "tool.pdm.dev-dependencies"):
        lists += table(data, *key.split(".")).values()
    yield from (name for entries in lists for entry in strings(entries) for name in _requirements(entry))
    for group in [table(data, "tool", "poetry"), *table(data, "tool", "poetry", "group").values()]:
        for key in ("dependencies", "dev-dependencies"):
            yield from (name.lower() for name in _with_origin(table(group, key)) if name != "python")
    yield from _with_origin(table(data, "tool", "uv", "sources"))


def _setup_cfg(text: str) -> Iterator[str]:
    data = parse("setup.cfg", text)
    lists = [lookup(data, "options", "install_requires"), *table(data, "options.extras_require").values()]
    return _requirements("\n".join(strings(lists)))


def _setup_py(text: str) -> Iterator[str]:
    for block in re.findall(r"""_requires?\s*+=\s*+[\[{]((?:"[^"\n]*+"|'[^'\n]*+'|[^"'=)}])*)""", text):
        quoted = re.findall(r"""["']([^"'\n]++)["'](:?)""", block)
        yield from _requirements("\n".join(string for string, is_key in quoted if not is_key))


def _pipfile(text: str) -> Iterator[str]:
    data = parse("Pipfile", text)
    return _with_origin(table(data, "packages") | table(data, "dev-packages"))


def _pipfile_lock(text: str) -> Iterator[str]:
    data = parse("Pipfile.lock", text)
    return iter(table(data, "default") | table(data, "develop"))


def _package_json(text: str) -> Iterator[str]:
    data = parse("package.json", text)
    for key in ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"):
        for name, spec in table(data, key).items():
            if not isinstance(spec, str) or spec.startswith(("workspace:", "file:", "link:")):
                continue
            elsewhere = re.match(r"npm:@?[^@]++|[^#/]*+/[^#]*+", spec)
            yield f"{name} from {elsewhere[0]}" if elsewhere else name


def _package_lock(text: str) -> Iterator[str]:
    data = parse("package-lock.json", text)
    yield from ["it can no longer be read"] if data is None else table(data, "dependencies")
    for place, entry in table(data, "packages").items():
        if "node_modules/" in place and not lookup(entry, "link"):
            yield str(lookup(entry, "name") or place.rpartition("node_modules/")[2])


def _cargo_toml(text: str) -> Iterator[str]:
    data = parse("Cargo.toml", text)
    for crates in [*crate_tables(data), table(data, "workspace", "dependencies"), *table(data, "patch").values()]:
        yield from _with_origin(table(crates))


def _matches(pattern: str) -> Lister:
    """Lock files are large and written by programs, so a pattern reads them well enough, and much faster."""
    return lambda text: re.findall(pattern, text, re.MULTILINE)


_toml_lock = _matches(r'^\[\[packages?\]\]\nname = "(.+)"')
_LISTERS: dict[str, Lister] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "Pipfile": _pipfile,
    "Pipfile.lock": _pipfile_lock,
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Cargo.lock"), _toml_lock),
    "package.json": _package_json,
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _package_lock),
    "yarn.lock": _matches(r'^"?(@?[^\s@"#]++)@'),
    "pnpm-lock.yaml": _matches(r"^  '?/?(@?[^\s@']++)@"),
    "bun.lock": _matches(r'^    "[^"\n]++": \["(@?[^@"\n]++)@'),
    "Cargo.toml": _cargo_toml,
    "go.mod": _matches(r"(?:^[ \t]*+(?:require )?|=> )([\w.~/-]++) v\d"),
    "go.sum": _matches(r"^(\S++) v[^\s/]++ "),
}
