"""Why the sandbox does not start here, and what to do about it."""

import shutil
import sys
from pathlib import Path

from andon.core.errors import UsageError

WAY_OUT = "To run agents uncontained instead, write `sandbox: none` in andon.yaml."
_RUNTIME = "`npm install -g @anthropic-ai/sandbox-runtime@0.0.78`"


def not_installed() -> UsageError:
    if sys.platform == "darwin":
        return UsageError("bubblewrap needs Linux", "Take `backend` out of `sandbox` in andon.yaml.")
    if sys.platform != "linux":
        return UsageError("the sandbox needs Linux or macOS", f"Run andon in a Linux virtual machine. {WAY_OUT}")
    return UsageError(
        "the sandbox needs bubblewrap, and bwrap is not on PATH",
        f"Install it: `sudo apt install bubblewrap`, or the same with dnf, pacman or apk. {WAY_OUT}",
    )


def no_runtime(cause: str) -> UsageError:
    node = "`brew install node`" if sys.platform == "darwin" else "Node 20.11 or later"
    return UsageError(cause, f"Install it: {'' if shutil.which('node') else f'{node}, then '}{_RUNTIME}. {WAY_OUT}")


def runtime_fails(output: str) -> UsageError:
    if sys.platform == "linux" and output.startswith("bwrap:"):
        return cannot_start(shutil.which("bwrap") or "bwrap", output)
    remedy = (
        "Start andon from a plain terminal, since a sandbox may not start within another. "
        f"If that is where it ran, install the version that andon is tested with: {_RUNTIME}."
    )
    return UsageError("the sandbox runtime fails its trial", f"{remedy} {WAY_OUT}", output=output)


def cannot_start(program: str, output: str, root: Path = Path("/")) -> UsageError:
    return UsageError("the sandbox cannot start", f"{_remedy(program, root)} {WAY_OUT}", output=output)


def _remedy(program: str, root: Path) -> str:
    def setting(name: str) -> str:
        path = root / "proc/sys" / name.replace(".", "/")
        return path.read_text().strip() if path.exists() else ""

    if setting("kernel.osrelease").endswith("-Microsoft"):
        return "WSL 1 has no namespaces. In PowerShell: `wsl --set-version DISTRIBUTION 2`."
    for name, value in (("kernel.unprivileged_userns_clone", 1), ("user.max_user_namespaces", 15000)):
        if setting(name) == "0":
            return f"User namespaces are switched off. Switch them on: `sudo sysctl -w {name}={value}`."
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        return (
            "This container may not create namespaces. Start it with `--security-opt seccomp=unconfined "
            "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
        )
    if setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor restricts user namespaces. Allow them to bubblewrap: write "
            f"`abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}` to /etc/apparmor.d/bwrap "
            "and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`."
        )
    return (
        "Check that this works, and that the kernel allows user namespaces: `bwrap --unshare-all --ro-bind / / true`."
    )
