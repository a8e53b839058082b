import subprocess
from textwrap import dedent

import pytest
from support.files import write_files
from support.tools import runners_variables

from andon.checks.reading import read_output


class Project:
    """A tiny project on which a real runner is started."""

    def __init__(self, root):
        self.root, self.output, self.programs = root, "", []
        self.needs()

    def needs(self, *programs):
        self.programs += programs
        self.env = runners_variables(*self.programs)
        return self

    def write(self, files):
        write_files(self.root, {name: dedent(text) for name, text in files.items()})
        return self

    def check(self, command, junit=None):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, shell=True, cwd=self.root, env=self.env, **streams)
        self.output = done.stdout.decode()
        print(self.output)
        reports = [(self.root / junit).read_bytes()] if junit else []
        return read_output(done.returncode, self.output, reports, command=command)

    def excusable(self, command, junit=None):
        """The failing tests, which must be all that is wrong."""
        reading = self.check(command, junit)
        assert (reading.result, reading.unexplained) == ("red", False)
        return set(reading.failed)

    def is_unexplained(self, command, junit=None):
        reading = self.check(command, junit)
        return reading.result == "red" and reading.unexplained

    def why_unrunnable(self, command, junit=None):
        reading = self.check(command, junit)
        assert reading.result == "unrunnable"
        return reading.reason


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
