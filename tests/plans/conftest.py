import pytest
from support.files import write_files

from andon.project.config import read_settings
from andon.project.plan import read_plan


@pytest.fixture
def read(tmp_path):
    """Writes a plan, and any other files, then reads the project's tickets."""

    def tickets(text, name=".andon/plan.yaml", others=None):
        write_files(tmp_path, {name: text, **(others or {})})
        return read_plan(tmp_path, read_settings(tmp_path)[0]).tickets

    return tickets
