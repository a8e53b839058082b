"""How tools are laid out on disk: which parts they need to run, and which hold logins."""

from typing import NamedTuple


class Manager(NamedTuple):
    """A version manager, in use if `program` is on PATH or a tool lies under its root."""

    program: str
    variable: str
    default_root: str
    parts: str
    home_files: str = ""


_RBENV_PARTS = "bin libexec shims versions version plugins *.d"

MANAGERS = (
    Manager("pyenv", "PYENV_ROOT", ".pyenv", _RBENV_PARTS),
    Manager("rbenv", "RBENV_ROOT", ".rbenv", _RBENV_PARTS),
    Manager("nodenv", "NODENV_ROOT", ".nodenv", _RBENV_PARTS),
    Manager("goenv", "GOENV_ROOT", ".goenv", _RBENV_PARTS),
    Manager("nvm", "NVM_DIR", ".nvm", "versions alias nvm.sh nvm-exec"),
    Manager("volta", "VOLTA_HOME", ".volta", "bin tools layout.v*"),
    Manager("asdf", "ASDF_DATA_DIR", ".asdf", "bin lib libexec shims installs plugins", ".tool-versions"),
    Manager("mise", "MISE_DATA_DIR", ".local/share/mise", "shims installs plugins", ".tool-versions"),
    Manager("rustup", "RUSTUP_HOME", ".rustup", "toolchains settings.toml update-hashes"),
    Manager("uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "."),
)

PROGRAM_FOLDERS = ("bin", "sbin", "condabin", "shims")

PREFIX_PARTS = "lib lib64 libexec include share"
"""What lies beside a `bin` folder and belongs to its programs, unless the folder above is a project."""

PARTS_BY_MARKER = {
    "pyvenv.cfg": "pyvenv.cfg",
    "conda-meta": "conda-meta condabin sbin ssl compiler_compat *-conda-linux-gnu etc/conda etc/fonts etc/profile.d",
    "Cellar": "Cellar opt sbin Homebrew etc/openssl* etc/ca-certificates etc/fonts",
    "pkg/tool": "pkg src api misc VERSION go.env",
    "lib/modules": "conf jmods release",
    "bin/m2.conf": "boot conf/logging",
}
"""Installations told by a file: virtual environment, conda, Homebrew, Go, a JDK, Maven."""

PARTS_BESIDE_PROGRAM = {"dotnet": "host shared sdk sdk-manifests packs templates", "zig": "lib"}
"""Installations that have no `bin` folder."""

LOGINS = "etc/npmrc etc/gitconfig etc/pip.conf pip.conf .npmrc .condarc .env credentials credentials.toml"
"""Files that are blanked in a mounted folder and in each of the installations that it holds."""

INSTALLATIONS = {
    "usr": "local local/cargo",
    "versions": "* node/*",
    "installs": "*/*",
    "tools": "image/node/*",
}
"""By the name of a mounted folder."""
