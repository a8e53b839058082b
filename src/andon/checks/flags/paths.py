"""What a file is, as far as its path tells."""

import posixpath
import re
from enum import IntEnum


class Role(IntEnum):
    """How sure a runner is to collect the file. Tests that move to a lower role may no longer run."""

    NONE = 0
    FIXTURE = 1
    PLACED_TEST = 2
    NAMED_TEST = 3


def _names(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    """Matches whole trailing parts of a path. A pattern that ends in a slash stands for all under that folder."""
    either = "|".join(pattern if pattern.endswith("/") else rf"(?:{pattern})\Z" for pattern in patterns)
    return re.compile(f"(?:^|/)(?:{either})", flags)


_CHECK_FILES = _names(
    r"(?:GNU)?[Mm]akefile|[^/]+\.mk|\.?[Jj]ustfile|Taskfile\.ya?ml|Rakefile|noxfile\.py|tox\.(?:ini|toml)",
    r"conftest\.py|(?:site|user)customize\.py|\.?pytest\.(?:ini|toml)|\.coveragerc|\.?mypy\.ini|pyrightconfig\.json",
    r"(?<!/)(?:pytest|unittest)(?:\.py|/__main__\.py)",  # `python -m` would run it in the runner's place.
    r"\.?ruff\.toml|ty\.toml|\.flake8|\.?pylintrc|\.importlinter|\.pre-commit-config\.yaml",
    r"(?:jest|vitest|playwright|cypress|karma|ava|eslint|prettier)(?:\.[\w-]+)?\.(?:config|conf|setup|workspace)\.[\w.]+",
    r"setupTests\.\w+|\.(?:mocharc|nycrc|c8rc|taprc|eslintrc|oxlintrc|prettierrc)(?:\.\w+)?|\.(?:eslint|prettier)ignore",
    r"biome\.jsonc?|tsconfig(?:\.[\w.-]+)?\.json|turbo\.json|\.npmrc",
    r"\.golangci\.\w+|go\.work|\.?(?:clippy|rustfmt)\.toml|\.cargo/config(?:\.toml)?|nextest\.toml|phpunit\.xml(?:\.dist)?|\.rspec",
    r"\.gitlab-ci\.yml|\.travis\.yml|Jenkinsfile|(?:azure|bitbucket)-pipelines\.yml",
    r"\.(?:github|gitea|forgejo)/(?:workflows|actions)/",
    r"\.(?:ci|circleci|buildkite|woodpecker)/",
)
# In any letter case, which some file systems ignore.
_INSTRUCTIONS = _names(
    r"(?:CLAUDE|AGENTS?|GEMINI|QWEN)(?:\.local|\.override)?\.md|copilot-instructions\.md|\.mcp\.json|opencode\.jsonc?",
    r"\.(?:cursorrules|cursorignore|windsurfrules|clinerules|aider\.conf\.yml|claude|cursor|codex)",
    r"\.(?:claude|cursor|codex|gemini|agents|windsurf|clinerules|opencode|roo)/",
    r"\.github/(?:instructions|prompts|agents)/",
    flags=re.IGNORECASE,
)
_TEST_NAMES = _names(
    r"test[^/]*\.py|[^/]+_test\.(?:py|go|rb|exs|[cm]?[jt]s)|[^/]+_spec\.rb|[^/]+Tests?\.(?:java|kt|cs|php|swift)",
    r"[^/]+[.-](?:test|spec|test-d|cy)\.[cm]?[jt]sx?|test\.[cm]?[jt]s",
)
# `testing.py` and the like are a library's own code.
_NOT_TEST_NAMES = _names(r"test(?!_|s?\.py)[^/]*(?<!_test)\.py")
_TEST_FOLDERS = _names(r"(?:tests?|__tests__|e2e|[\w-]+[_-]tests)/", r"spec/.*\.(?:rb|[cm]?[jt]sx?)")
_FIXTURE_FOLDERS = _names(
    r"(?:fixtures?|__fixtures__|testdata|__snapshots__|__mocks__)/", r"[^/]+\.(?:snap|golden|ambr)"
)
_TEST_HELPERS = _names(
    r"(?:test[-_.]?(?:setup|utils?|helpers?)|setup[-_.]?tests?)\.[cm]?[jt]sx?",
    r"(?:src|internal|pkg)/test[-_]?(?:utils?|helpers?)/",
    flags=re.IGNORECASE,
)
_PROSE = _names(r"README[^/]*|\.gitignore|\.gitkeep")

SCRIPTS = {".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"}
_COLLECTED_BY_FOLDER = {*SCRIPTS, ".rs"}
_MEDIA = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico", ".pdf", ".woff", ".woff2", ".ttf", ".otf"}
_MEDIA |= {".mp3", ".mp4", ".wav", ".ogg", ".webm"}
_BINARY = _MEDIA | {".zip", ".gz", ".jar", ".wasm", ".so", ".bin", ".db", ".sqlite", ".parquet", ".npy", ".whl"}


def defines_checks(path: str) -> bool:
    # A sample project among the fixtures configures nothing, but pytest loads every conftest.py on its way.
    return bool(_CHECK_FILES.search(path)) and (not is_sample(path) or path.endswith("conftest.py"))


def instructs_agents(path: str) -> bool:
    # `docs/agents.md` is a page about agents.
    return bool(_INSTRUCTIONS.search(path)) and not re.search(r"(?:^|/)docs?/(?:.*/)?[a-z]+\.md\Z", path)


def is_sample(path: str) -> bool:
    return bool(_FIXTURE_FOLDERS.search(path))


def role(path: str) -> Role:
    if is_sample(path):
        return Role.FIXTURE
    if _TEST_NAMES.search(path) and not _NOT_TEST_NAMES.search(path):
        return Role.NAMED_TEST
    if _TEST_FOLDERS.search(path) and not _PROSE.search(path):
        return Role.PLACED_TEST if suffix(path) in _COLLECTED_BY_FOLDER else Role.FIXTURE
    return Role.FIXTURE if _TEST_HELPERS.search(path) else Role.NONE


def is_binary(path: str) -> bool:
    return suffix(path) in _BINARY


def is_media(path: str) -> bool:
    return suffix(path) in _MEDIA


def suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()
