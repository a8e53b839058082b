"""Who may sign, and whether one of them did."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from andon.core.attestation import CHANGES, GRANTS, Attestation, ChangeStatement, GrantStatement, principal
from andon.core.errors import UsageError
from andon.git.ssh_keys import has_signed

IN_PROJECT = ".andon/allowed_signers"
_MOST_BYTES = 2**20
_BARE_KEY = re.compile(rb"(?m)^(ssh|ecdsa|sk)-\S+ AAAA")


class Mismatch(Exception):
    """The evidence does not hold. Its text says why, and what may mend it."""


class Signers(NamedTuple):
    source: str
    content: bytes

    @classmethod
    def of(cls, source: str, content: bytes) -> "Signers":
        """ssh-keygen would take a byte-order mark for a part of the first name."""
        return cls(
            source, "".join(f"{line}\n" for line in content.decode("utf-8-sig", "replace").splitlines()).encode()
        )

    @classmethod
    def read(cls, path: Path, checkout: Path | None = None) -> "Signers":
        # Every link on the way counts: the commits under test may have laid one.
        stations = (path.resolve(), *(each.resolve() for each in Path(os.path.abspath(path)).parents))
        if checkout and any(each.is_relative_to(checkout) for each in stations):
            raise UsageError(
                f"{path} lies in the checkout, so the commits under test could have written it.",
                f"Keep it elsewhere, or leave out --signers and name a range: {IN_PROJECT} is read from its start.",
            )
        remedy = "Give a file with a line for each signer's address and key."
        return cls.of(str(path), read_at_most(path, _MOST_BYTES, remedy))

    def check(self, attestation: Attestation) -> None:
        statement, warrant = statement_in(attestation), attestation.warrant
        if bool(statement.grant) != bool(warrant):
            raise Mismatch("A grant's signature and the grant behind it do not belong together.")
        if not warrant:
            return self._require(attestation, CHANGES, statement.signer, statement.at)
        try:
            grant = msgspec.json.decode(warrant.statement, type=GrantStatement)
        except msgspec.DecodeError:
            raise Mismatch("The grant behind its signature cannot be read.") from None
        self._require(warrant, GRANTS, grant.signer, grant.at)
        own = f"grant {grant.key}\n".encode()
        if not has_signed(own, "grant", CHANGES, attestation.statement, attestation.signature, statement.at):
            raise Mismatch(f"The key of the grant {grant.grant} did not sign it.")
        if fault := grant.fault_in(statement):
            raise Mismatch(fault)
        return None

    def _require(self, attestation: Attestation, namespace: str, signer: str, at: int) -> None:
        name = principal(signer)
        if not has_signed(self.content, name, namespace, attestation.statement, attestation.signature, at):
            what = "Its grant" if namespace == GRANTS else "It"
            cause = f"{what} was not signed by a key that {self.source} allows {name} for {namespace}."
            if _BARE_KEY.search(self.content):
                cause += " A line there starts with its key: write the signer's address before it."
            raise Mismatch(cause)


def read_at_most(path: Path, limit: int, remedy: str) -> bytes:
    """It may be a pipe."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.", "Check its path and its permissions.") from None
    if len(content) > limit:
        raise UsageError(f"{path} is larger than {limit >> 20} MB.", remedy)
    return content


def statement_in(attestation: Attestation) -> ChangeStatement:
    try:
        return msgspec.json.decode(attestation.statement, type=ChangeStatement)
    except (msgspec.DecodeError, RecursionError):
        raise Mismatch("What its key signed cannot be read.") from None
