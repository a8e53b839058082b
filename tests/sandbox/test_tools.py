"""The user's tools work inside, and what lies beside them stays out."""

import os
import subprocess
import sys

import pytest
from support.tools import need

from andon.core.settings import SandboxSettings
from andon.sandbox import open_sandbox
from andon.sandbox.toolbox import Toolbox

# The folder on PATH, the program, a link to it, a file that it needs, and private files nearby.
LAYOUTS = {
    "pyenv": (".pyenv/shims", ".pyenv/shims/tool", None, ".pyenv/versions/3/lib/x", [".pyenv/versions/3/pip.conf"]),
    "cargo": (".cargo/bin", ".cargo/bin/rustup", "tool", ".rustup/toolchains/s/x", [".cargo/credentials.toml"]),
    "nvm": (
        ".nvm/versions/node/v22/bin",
        ".nvm/versions/node/v22/lib/node_modules/tool/cli.js",
        "tool",
        ".nvm/versions/node/v22/include/x",
        [".nvm/versions/node/v22/etc/npmrc", ".npmrc"],
    ),
    "asdf": (".asdf/shims", ".asdf/shims/tool", None, ".tool-versions", [".asdf/installs/nodejs/22/etc/npmrc"]),
    "volta": (".volta/bin", ".volta/bin/volta-shim", "tool", ".volta/tools/image/node/22/x", [".volta/log/x"]),
    "pipx": (
        ".local/bin",
        ".local/share/pipx/venvs/tool/bin/tool",
        "tool",
        ".local/share/pipx/venvs/tool/lib/x",
        [".local/share/keyrings/x", ".local/state/x"],
    ),
    "npm prefix": ("npm/bin", "npm/lib/node_modules/a/cli.js", "tool", "npm/lib/node_modules/b/x", ["npm/etc/npmrc"]),
    "conda": ("conda/bin", "conda/bin/tool", None, "conda/conda-meta/x", ["conda/.condarc"]),
    "go": ("sdk/go/bin", "sdk/go/bin/tool", None, "sdk/go/pkg/tool/x", ["sdk/notes"]),
    "brew": ("brew/bin", "brew/Cellar/a/1/bin/tool", "tool", "brew/Cellar/b/1/lib/x", ["brew/var/x", "brew/etc/npmrc"]),
    "project": (
        "foo/bin",
        "foo/bin/tool",
        None,
        "foo/bin/tool",
        ["foo/bin/x", "foo/.git/config", "foo/lib/x", "foo/notes"],
    ),
    "project root": ("foo", "foo/tool", None, "foo/tool", ["foo/.git/config", "foo/notes"]),
    "folder of projects": ("code", "code/tool", None, "code/tool", ["code/foo/.git/config"]),
    "home bin": ("bin", "Downloads/tool", "tool", "Downloads/tool", ["bin/x", "lib/x", "Downloads/statement"]),
    "scripts": ("scripts", "scripts/tool", None, "scripts/tool", ["scripts/token", "scripts/keys/token"]),
    "subfolder": ("bin", "bin/kit/tool", "tool", "bin/kit/tool", ["bin/kit/token", "bin/keys/token"]),
    "linked bin": ("bin", "kit/bin/tool", "tool", "kit/lib/x", ["kit/bin/token"]),
    "sbin": ("kit/sbin", "kit/sbin/tool", None, "kit/lib/x", ["kit/sbin/token", "kit/bin/token"]),
    "uv": (".local/bin", ".local/bin/uv", "tool", ".local/share/uv/python/3/lib/x", [".local/bin/token"]),
    "dotnet": (".dotnet", ".dotnet/dotnet", "tool", ".dotnet/sdk/x", [".dotnet/corefx/x"]),
    "venv": ("env/bin", "env/bin/tool", None, "env/pyvenv.cfg", ["env/notes"]),
    "home": (".", "tool", None, "tool", [".netrc", "project/draft"]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_tool_under_the_home_works_without_its_neighbours(confined, monkeypatch, name):
    folder, program, link, needed, private = LAYOUTS[name]
    confined.write(f"home/{needed}")
    real = confined.write(
        f"home/{program}", f"#!/bin/sh\ntest -f {confined.home}/{needed} && test ! -w $0 && echo works\n", 0o755
    )
    (confined.home / folder).mkdir(parents=True, exist_ok=True)
    if link:
        (confined.home / folder / link).symlink_to(real)
    for path in private:
        confined.write(f"home/{path}", "private")
    monkeypatch.setenv("PATH", str(confined.home / folder), prepend=os.pathsep)
    assert confined.output(f"tool && ! grep -rls private {confined.home}") == "works"


def test_beside_other_files_a_link_to_a_program_works_and_one_to_a_token_does_not(confined, monkeypatch):
    real = confined.write("home/bin/real", "#!/bin/sh\necho works", 0o755)
    confined.write("home/bin/token", "private")
    real.with_name("tool").symlink_to("real")
    real.with_name("key").symlink_to("token")
    monkeypatch.setenv("PATH", str(real.parent), prepend=os.pathsep)
    assert confined.output(f"tool && cd {real.parent} && test ! -e key && test ! -e token") == "works"


def test_a_folder_of_programs_alone_is_one_mount(bench):
    for name in "abc":
        bench.write(f"home/bin/{name}", mode=0o755)
    (bench.home / "bin/d").symlink_to("a")
    toolbox = Toolbox(str(bench.home))
    toolbox.add_folder(str(bench.home / "bin"))
    assert toolbox.mounts == [str(bench.home / "bin")]


def test_chains_of_links_are_followed_and_broken_ones_ignored(confined, monkeypatch):
    real = confined.write("home/versions/22/bin/real", "#!/bin/sh\necho works", 0o755)
    (confined.home / "default").symlink_to("versions/22")
    (confined.root / "shell").symlink_to(confined.home / "default")
    for name, target in {"tool": "../../../default/bin/real", "loop": "./loop", "broken": "/no/such/file"}.items():
        real.with_name(name).symlink_to(target)
    monkeypatch.setenv("PATH", f"{confined.root}/shell/bin:/no/such/folder::relative", prepend=os.pathsep)
    assert confined.output(("tool",)) == "works"


def test_a_job_s_tool_brings_its_interpreter(confined):
    interpreter = confined.write("home/lang/bin/lang", "#!/bin/sh\necho works", 0o755)
    tool = confined.write("home/agents/tool", f"#!{interpreter}\n", 0o755)
    assert confined.output((str(tool),), tools=(tool,)) == "works"


@pytest.mark.parametrize("option", ["--symlinks", "--copies"])
def test_a_virtual_environment_brings_its_base(confined, option):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", option, confined.home / "env"], check=True)
    assert confined.output(
        f". {confined.home}/env/bin/activate; python -c 'import ssl, sys; print(sys.prefix)'",
        path=(confined.home / "env/bin",),
    ) == str(confined.home / "env")


def test_a_tool_in_the_checkout_does_not_show_through(confined, monkeypatch):
    monkeypatch.setenv("PATH", str(confined.write("home/project/bin/tool", mode=0o755).parent), prepend=os.pathsep)
    assert confined.output("ls -A") == ""


def test_a_variable_that_names_a_hidden_path_is_dropped(confined, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(confined.write("home/company.pem")))
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{confined.home}/pc:/usr/lib")
    assert confined.output('echo "${SSL_CERT_FILE-unset} $PKG_CONFIG_PATH"') == "unset /usr/lib"


def test_a_variable_that_names_a_partly_shown_installation_is_kept(confined, monkeypatch):
    confined.write("home/jdk/bin/notes")
    monkeypatch.setenv("PATH", str(confined.write("home/jdk/bin/java", mode=0o755).parent), prepend=os.pathsep)
    monkeypatch.setenv("JAVA_HOME", str(confined.home / "jdk"))
    assert confined.output("ls $JAVA_HOME/bin") == "java"


@pytest.mark.parametrize("command", ["git --version", "python3 --version", "node --version", "cargo --version"])
def test_this_machine_s_tools_work(command, request, tmp_path):
    program = need(command.split()[0])
    environment = dict(os.environ)
    expected = subprocess.check_output([program, *command.split()[1:]], text=True, cwd=tmp_path).strip()
    bench = request.getfixturevalue("bench")
    for name, value in environment.items():
        request.getfixturevalue("monkeypatch").setenv(name, value)
    bench.sandbox = open_sandbox(SandboxSettings(), bench.state)
    assert bench.output(command, path=(program.parent,)) == expected
