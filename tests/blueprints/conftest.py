import pytest
from blueprints.drawing import CHILD, files
from support.files import write_files

from andon.core.errors import UsageError
from andon.project.flows import read_flow


class Folder:
    """A project's files, loaded in this process."""

    def __init__(self, root):
        self.root = root
        self.write({"andon.yaml": "limits: {most: 3}\n", **files(child=CHILD)})

    def write(self, contents):
        write_files(self.root, contents)

    def load(self, drawn, **params):
        self.write({"f.blueprint.json": drawn} if isinstance(drawn, str) else files(f=drawn))
        return read_flow(self.root, str(self.root / "f.blueprint.json"), params)

    def refusal(self, drawn, **params):
        with pytest.raises(UsageError) as caught:
            self.load(drawn, **params)
        return caught.value.in_full()


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
