"""The variables that every job starts with. The rest of the user's environment stays outside."""

import os
from collections.abc import Callable, Iterable

from andon.sandbox import system
from andon.sandbox.toolbox import Toolbox

_PLAIN = """
    LANG LANGUAGE TZ PYENV_VERSION RBENV_VERSION NODENV_VERSION GOENV_VERSION RUSTUP_TOOLCHAIN CONDA_DEFAULT_ENV
"""
_PATHS = """
    JAVA_HOME GOROOT DOTNET_ROOT CONDA_PREFIX ASDF_DIR HOMEBREW_PREFIX LOCALE_ARCHIVE TZDIR
    LD_LIBRARY_PATH PKG_CONFIG_PATH
    SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
    GIT_SSL_CAINFO CARGO_HTTP_CAINFO PIP_CERT
"""


def search_path() -> str:
    return os.environ.get("PATH", os.defpath)


def base_variables(
    home: str, first_on_path: Iterable[str], toolbox: Toolbox, is_visible: Callable[[str], bool]
) -> dict[str, str]:
    names = set(os.environ)
    plain = names.intersection(_PLAIN.split()) | {name for name in names if name.startswith("LC_")}
    variables = {"LANG": system.UTF8_LOCALE} | {name: os.environ[name] for name in plain}
    for name in names.intersection(_PATHS.split()):
        paths = filter(os.path.isabs, os.environ[name].split(os.pathsep))
        if visible := list(filter(is_visible, paths)):
            variables[name] = os.pathsep.join(visible)
    folders = dict.fromkeys(filter(None, [*first_on_path, *search_path().split(os.pathsep)]))
    user = system.user_name()
    return {
        **variables,
        **toolbox.variables,
        "PATH": os.pathsep.join(folders),
        "HOME": home,
        "USER": user,
        "LOGNAME": user,
        "TERM": "dumb",
        "GIT_OPTIONAL_LOCKS": "0",
    }
