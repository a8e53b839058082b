import pytest
from support.files import write_files

from andon.ecosystems.projects import detect_checks
from andon.ecosystems.suggest import suggestions

PYTEST = "python3 -m pytest -rfE --maxfail=0"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": ""}, {}),
        ({"pyproject.toml": "[project]\nname = 'a'"}, {}),
        ({"pyproject.toml": "[dependency-groups]\ndev = ['pytest']"}, {"test": PYTEST}),
        ({"tests/test_a.py": "def test_a(): ..."}, {"test": PYTEST}),
        ({"setup.py": "", "tests/test_a.py": "import unittest"}, {"test": "python3 -m unittest discover -s tests"}),
        ({"manage.py": ""}, {"test": "python3 manage.py test --noinput"}),
        ({"manage.py": "", "requirements-dev.txt": "pytest-django"}, {"test": PYTEST}),
        ({"package.json": "{broken"}, {}),
        ({"package.json": {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}}}, {}),
        (
            {"package.json": {"scripts": {"lint": "eslint .", "build": "tsc", "test": "jest"}}, "yarn.lock": ""},
            {"test": "yarn run test", "build": "yarn run build", "lint": "yarn run lint"},
        ),
        (
            {"package.json": {"scripts": {"test": "jest --watch", "test:ci": "jest", "lint": "eslint --fix ."}}},
            {"test": "npm run test:ci"},
        ),
        (
            {
                "pnpm-workspace.yaml": "packages: [packages/*]",
                "packages/a/package.json": {"main": "dist/a.js", "scripts": {"build": "tsc", "test": "vitest"}},
            },
            {"test": "pnpm --recursive --no-bail run build && pnpm --recursive --no-bail run test"},
        ),
        ({"Cargo.toml": "[workspace]"}, {"test": "cargo test --workspace --no-fail-fast"}),
        (
            {"go.mod": "module a", "examples/package.json": {"scripts": {"test": "x"}}},
            {"test": "go test -count=1 ./..."},
        ),
    ],
)
def test_only_what_the_project_declares_is_a_check(tmp_path, files, expected):
    found = detect_checks(write_files(tmp_path, files))
    assert [(name, check.run) for name, check in found.items()] == list(expected.items())


def test_projects_side_by_side_are_checked_in_their_folders(tmp_path):
    write_files(tmp_path, {"api/pytest.ini": "", "web/package.json": {"scripts": {"build": "x", "test": "y"}}})
    found = [(name, check.cwd) for name, check in detect_checks(tmp_path).items()]
    assert found == [("test-api-python", "api"), ("test-web-node", "web"), ("build", "web")]


def test_settings_come_from_the_example_and_aim_at_the_sandbox(tmp_path):
    example = (
        "# Copy me\nSECRET_KEY= # fill in\nexport NAME='a # b'\nDEBUG=1 # on\nDB_HOST=db\n"
        "DATABASE_URL=postgres://app:pw@db.example:6543/shop?sslmode=require\nCACHE=rediss://:pw@cache/1\n"
    )
    found = suggestions(write_files(tmp_path, {".env.example": example, ".env": "REAL=secret"}))
    assert found.services == ("postgres", "redis")
    assert found.env == {
        "SECRET_KEY": "for-tests-only",
        "NAME": "a # b",
        "DEBUG": "1",
        "DB_HOST": "127.0.0.1",
        "DATABASE_URL": "postgres://app:pw@127.0.0.1:5432/shop",
        "CACHE": "redis://127.0.0.1:6379/1",
    }


def test_an_example_does_not_redirect_the_tools_and_its_values_are_whole(tmp_path):
    example = 'PATH=/opt/bin\nNODE_ENV=production\nKEY="a\nB=b"\nPORT=${PORT:-80}\nURL=${HOST}:${PORT}\nHOST=h\n'
    found = suggestions(write_files(tmp_path, {".env.example": example}))
    assert found.env == {"KEY": "a\nB=b", "PORT": "80", "URL": "h:80", "HOST": "h"}


def test_an_example_that_links_to_the_real_settings_is_not_read(tmp_path):
    (write_files(tmp_path, {".env": "REAL=secret"}) / ".env.example").symlink_to(".env")
    assert suggestions(tmp_path).env == {}


def test_pre_commit_is_offered_and_not_imposed(tmp_path):
    write_files(tmp_path, {".pre-commit-config.yaml": ""})
    assert "pre-commit" in suggestions(tmp_path).checks and not detect_checks(tmp_path)
