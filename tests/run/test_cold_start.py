"""Most tests run andon with its modules already imported, which would hide a cycle among them."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

EACH_AFRESH = """
import gc, importlib, pkgutil, sys, andon.cli
gc.disable()
for module in list(pkgutil.iter_modules(andon.cli.__path__, "andon.cli.")):
    for name in [name for name in sys.modules if name.startswith("andon.")]:
        del sys.modules[name]
    importlib.import_module(module.name)
"""


def test_each_module_of_the_command_line_can_be_the_first_to_be_imported():
    subprocess.run([sys.executable, "-c", EACH_AFRESH], check=True)
