"""What a check's result depends on, besides its tree and its command. Found without building anything."""

import functools
import os
import re
import shutil

from andon.ecosystems.ecosystem import digest_of
from andon.ecosystems.files import DiskFiles
from andon.ecosystems.projects import find_installed_projects
from andon.environment.grounds import Grounds
from andon.environment.openings import passed_variables, paths
from andon.environment.units import identities


def identity(grounds: Grounds) -> str:
    root, settings = grounds.checkout.root, grounds.settings
    files, opened = DiskFiles(root), settings.openings.for_checks()
    words = {word for check in settings.all_checks.values() for word in re.findall(r"(?:^|[;&|]) *(\S+)", check.run)}
    tools = sorted(filter(None, (shutil.which(word) for word in words if "/" not in word or word[0] == "/")))
    carried = [file for path in paths(opened.carry, root) for file in (path, *sorted(path.rglob("*")))]
    read = [path for path in paths(opened.read, root) if path.is_file()]
    read += sorted(grounds.lfs_objects.iterdir()) if grounds.lfs_objects else []
    return digest_of(
        [repr(part) for part in (settings.sandbox, settings.setup, settings.services)],
        passed_variables(opened),
        _real_folders(os.environ.get("PATH", os.defpath)),
        identities(find_installed_projects(files, root, is_deep=False), [*tools, *carried, *read]),
        grounds.toolchain(files),
    )


@functools.cache
def _real_folders(search_path: str) -> list[str]:
    """Version managers give each shell a link of its own to the same tools."""
    return [os.path.realpath(folder) for folder in search_path.split(os.pathsep)]
