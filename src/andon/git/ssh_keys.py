"""Signs and checks text with `ssh-keygen -Y`, as git does for commits."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from andon.core.errors import Refusal, UsageError
from andon.core.text import one_line
from andon.system.places import user_settings_file

_KEYGEN = "ssh-keygen"
_PATIENCE = 120
"""Seconds for a human to type a passphrase or touch a key."""


class Key(NamedTuple):
    name: str
    """A path, or a public key whose other half an agent holds."""
    program: str = _KEYGEN
    terminal: Callable[[], AbstractContextManager[bool]] = lambda: nullcontext(False)
    """Says whether the program may ask for a passphrase, and keeps out of its way."""

    @classmethod
    def of_git(cls, config: Mapping[str, str]) -> "Key | None":
        if config.get("gpg.format") != "ssh" or not (name := config.get("user.signingkey")):
            return None
        return cls(name, config.get("gpg.ssh.program", _KEYGEN))

    def sign(self, namespace: str, texts: Sequence[str], cwd: Path) -> list[str]:
        with _scratch() as folder, self.terminal() as asks:
            key = ["-f", os.path.expanduser(self.name)]
            if self.name.startswith(("key::", "ssh-")):
                Path(folder, "key").write_text(self.name.removeprefix("key::"), encoding="utf-8")
                key = ["-U", "-f", f"{folder}/key"]
            files = [Path(folder, str(number)) for number in range(len(texts))]
            for file, text in zip(files, texts, strict=True):
                file.write_bytes(text.encode())
            # ssh-keygen asks for the passphrase once for many files. Its stand-ins are only ever given one.
            for batch in [files] if self.program == _KEYGEN else [[file] for file in files]:
                done = _run(self.program, "-q", "-Y", "sign", "-n", namespace, *key, *batch, cwd=cwd, asks=asks)
                if done.returncode or not batch[-1].with_suffix(".sig").exists():
                    raise Refusal(
                        f"The key {one_line(self.name, 100)} did not sign, so nothing is signed.",
                        f"Unlock it (ssh-add), or set signing_key in {user_settings_file()} to another key or to none.",
                        output=(done.stderr or b"").decode(errors="replace"),
                    )
            return [file.with_suffix(".sig").read_text(encoding="utf-8") for file in files]


def make_key(path: Path) -> str:
    """With no passphrase. Gives the public half."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if (done := _run(_KEYGEN, "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)).returncode:
        raise Refusal(f"No key could be made in {path.parent}.", output=done.stderr.decode(errors="replace"))
    public = path.with_suffix(".pub")
    text = public.read_text(encoding="utf-8").strip()
    public.unlink()
    return text


def has_signed(allowed: bytes, principal: str, namespace: str, text: str, signature: str, at: float) -> bool:
    """Whether a key that the allowed-signers file gives that principal at that time made the signature."""
    if "\0" in principal or not 0 <= at < 2**35:
        return False
    with _scratch() as folder:
        Path(folder, "allowed").write_bytes(allowed)
        Path(folder, "signature").write_bytes(signature.encode())
        files = ("-f", f"{folder}/allowed", "-s", f"{folder}/signature")
        moment = time.strftime("-Overify-time=%Y%m%d%H%M%S", time.localtime(at))
        words = ("-Y", "verify", "-n", namespace, "-I", principal, *files, moment)
        return not _run(_KEYGEN, *words, stdin=text.encode()).returncode


def _run(
    program: str, *words: str | Path, stdin: bytes = b"", cwd: Path | None = None, asks: bool = False
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [program, *words],
            input=None if asks else stdin,
            stdout=subprocess.DEVNULL,
            stderr=None if asks else subprocess.PIPE,
            cwd=cwd,
            timeout=_PATIENCE,
            # With no terminal of its own, it cannot prompt.
            start_new_session=not asks,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(words, 1, b"", f"It gave no answer in {_PATIENCE}s.".encode())
    except OSError as error:
        raise UsageError(f"{program} cannot run: {error.strerror}.", "Install OpenSSH 8.8 or later.") from None


def _scratch() -> AbstractContextManager[str]:
    import tempfile  # Every `approve` asks whether there is a key, and most have none.

    return tempfile.TemporaryDirectory()
