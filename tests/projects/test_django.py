import pytest
from support.project import report
from support.real_project import RealProject

pytestmark = pytest.mark.slow

APP = {
    "pyproject.toml": """[project]
name = "shop"
version = "1"
requires-python = ">=3.11"
dependencies = [
    "django>=5,<6",
    "django-environ",
    "psycopg[binary]",
]
""",
    ".gitignore": ".venv/\n.env\n__pycache__/\n",
    ".env.example": "SECRET_KEY=\nDATABASE_URL=postgres://shop:change-me@db:5432/shop\n",
    ".env": "SECRET_KEY=the-real-one\nDATABASE_URL=postgres://owner:real@db.invalid/shop\n",
    "manage.py": """import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
""",
    "settings.py": """import environ
env = environ.Env()
env.read_env(".env")
SECRET_KEY = env("SECRET_KEY")
DATABASES = {"default": env.db()}
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
""",
    "test_users.py": """from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.test import TestCase

class Users(TestCase):
    def test_one_is_stored(self):
        User.objects.create(username="ada")
        self.assertEqual((connection.vendor, User.objects.count()), ("postgresql", 1))
        self.assertNotIn("real", settings.SECRET_KEY)
""",
}
# Both tickets create this user, which only works if each has a database of its own.
USE_THE_DATABASE = """python manage.py migrate
python manage.py shell -c 'from django.contrib.auth.models import User; User.objects.create(username="ada")'
"""
ADD_A_DEPENDENCY = f"""if ! python -c 'import inflection'; then
sed -i 's/^    "django-environ",/&\\n    "inflection",/' pyproject.toml
{report(install=True)}exit
fi
{USE_THE_DATABASE}echo 'import inflection' > test_words.py
"""


def test_two_tickets_run_at_once_and_one_adds_a_dependency(tmp_path):
    project = RealProject(tmp_path, "uv", "psql")
    project.write(APP)
    project.sh("uv sync --compile-bytecode")
    project.init(A=ADD_A_DEPENDENCY, B=f"{USE_THE_DATABASE}touch b.py", C="echo 'import inflection' > test_c.py")
    runs = [project.start("run", f"Add {ticket}", "--id", ticket) for ticket in "AB"]
    assert [run.wait() for run in runs] == [3, 3], project.states()
    shown = project.show("A")
    assert set(shown["files"]) == {"pyproject.toml", "uv.lock", "test_words.py"}
    assert "inflection" in str(shown["flags"])
    project.sign("A", "B")

    project.sh("! .venv/bin/python -c 'import inflection'")
    project.run("C")
    project.sign("C")
    assert project.states() == dict.fromkeys("ABC", "merged")
    assert {result for ticket in "ABC" for result in project.results(ticket)} == {"green"}
