"""The user's repository: its branches and who they are. The only module that moves a ref."""

import contextlib
import itertools
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from andon.core.change import Snapshot
from andon.core.errors import Refusal, UsageError
from andon.git.command import Dialogue, Git, GitError, quoted, read_object
from andon.system.files import read
from andon.system.locks import Lock

_SIGNING_TIMEOUT, _PUSH_TIMEOUT, _CHECKOUT_TIMEOUT = 60, 300, 1800
_STALE_LOCK, _AMPLE = 60, 2 << 30
_MORE_THAN_A_NAME = re.compile(r"[\s~^:\0]|@\{|-g[0-9a-fA-F]{4,}$")
_REFUSED_IN_REF = re.compile(r"[^\w.+,=@#-]|^[.-]|\.(?=\.|$|lock$)")


def ticket_branch(ticket: str) -> str:
    """A slash is escaped too: `andon/a` and `andon/a/b` could not both exist."""
    return "andon/" + _REFUSED_IN_REF.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), ticket)


def identity(git: Git) -> str:
    """`Name <address>`, as git would write it on a commit."""
    done = git.run("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
    if done.returncode:
        raise UsageError(
            "git does not know who you are, so andon could not commit for you.",
            'Tell it: git config --global user.name "Your Name"; git config --global user.email you@example.com',
        )
    return done.stdout.decode(errors="replace").rsplit(" ", 2)[0]


class InTheWay(Refusal):
    """Something of the user's keeps the base from moving."""


class Branch(NamedTuple):
    name: str
    tip: Snapshot
    repository: "Repository"

    @property
    def checked_out_at(self) -> Path | None:
        return self.repository.checked_out_at(self.name)


class Repository:
    def __init__(self, root: Path, git_dir: Path, object_format: str) -> None:
        """`git_dir` is the one that all of the repository's worktrees share."""
        self.root, self.git_dir, self.object_format = root, git_dir, object_format
        self.git = Git(root)
        self._objects = Dialogue(self.git, "cat-file", "--batch")
        self._refs = Dialogue(self.git, "update-ref", "-m", "andon", "--stdin", "-z")
        self._attributes = Dialogue(self.git, "check-attr", "--stdin", "filter")
        self._identity: str | None = None
        self._authorship: tuple[int, list[str]] = (0, [])

    @classmethod
    def find(cls, folder: Path) -> "Repository":
        query = ("--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format")
        done = Git(folder).with_env(LC_ALL="C").run("rev-parse", *query)
        if b"not a git repository" in done.stderr:
            raise UsageError(f"{folder} is not in a git repository.", "Go to your project, or start one: git init")
        if done.returncode:
            raise UsageError(f"git cannot work in {folder}.", output=done.stderr.decode(errors="replace"))
        root, git_dir, object_format = done.stdout.decode(errors="surrogateescape").splitlines()[-3:]
        return cls(Path(root), Path(git_dir), object_format)

    @cached_property
    def config(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self.git("config", "--list", "-z").split("\0"))
        return {key: value if has_value else "true" for key, has_value, value in entries}

    @cached_property
    def ignores(self) -> bytes:
        """What the user ignores beyond the tree's own .gitignore files."""
        default = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
        files = (Path(self.config.get("core.excludesfile", default)).expanduser(), self.git_dir / "info/exclude")
        return b"".join(file.read_bytes() + b"\n" for file in files if file.is_file())

    def identity(self) -> str:
        self._identity = self._identity or identity(self.git)
        return self._identity

    def worktrees(self) -> list[Path]:
        """Read from git's files, since `status` cannot wait for a process."""
        links = sorted(self.git_dir.glob("worktrees/*/gitdir"))
        linked = (link.parent / os.fsdecode(link.read_bytes()).removesuffix("\n") for link in links)
        return [each.resolve().parent for each in (self.git_dir, *linked) if each.name == ".git"]

    def current_branch(self) -> str | None:
        return self.git("branch", "--show-current") or None

    def branches(self, *names: str) -> dict[str, Branch]:
        return {name: branch for name in names if (branch := self.branch(name))}

    def branch(self, name: str) -> Branch | None:
        # Asked for an object, git would make one of `main~1`, or of a name that ends as `git describe` writes.
        if _MORE_THAN_A_NAME.search(name) and self.git.run("show-ref", "--verify", f"refs/heads/{name}").returncode:
            return None
        tip = self.tip(f"refs/heads/{name}")
        return Branch(name, tip, self) if tip else None

    def tip(self, ref: str) -> Snapshot | None:
        with self._objects.asking(f"{ref}\n") as answer:
            found = read_object(answer)
        return found and Snapshot(found[0], found[2].split(None, 2)[1].decode())

    def checked_out_at(self, branch: str) -> Path | None:
        if self._is_plainly_not_checked_out(branch):
            return None
        listing = self.git("for-each-ref", "--format=%(refname)%00%(worktreepath)%00", f"refs/heads/{branch}").split(
            "\0"
        )
        return Path(listing[1]) if listing[0] == f"refs/heads/{branch}" and listing[1] else None

    def _is_plainly_not_checked_out(self, branch: str) -> bool:
        """Saves a process for each ticket. A repository that keeps its refs in a table has a dummy HEAD."""
        linked = self.git_dir.glob("worktrees/*/HEAD") if os.path.isdir(f"{self.git_dir}/worktrees") else ()
        heads = map(read, (f"{self.git_dir}/HEAD", *linked))
        return not any(os.fsencode(branch) in head or b".invalid" in head for head in heads)

    def set_branch(self, name: str, commit: str, expected: str | None) -> bool:
        """False if the branch is not at `expected`, where None stands for absent."""
        try:
            self._write_ref(f"refs/heads/{name}", commit, expected or "0" * len(commit))
        except GitError:
            if ((found := self.branch(name)) and found.tip.commit) == expected:
                raise
            return False
        return True

    def _write_ref(self, ref: str, commit: str, expected: str = "") -> None:
        with contextlib.suppress(OSError):
            # git holds it for an instant, so this one is from a power cut. Only andon's own refs are written here.
            if time.time() - os.stat(lock := f"{self.git_dir}/{ref}.lock").st_mtime > _STALE_LOCK:
                os.unlink(lock)
        self._refs.ask(f"start\0update {ref}\0{commit}\0{expected}\0commit\0", b"commit: ok\n")

    def archive(self, branch: str, commit: str) -> str:
        """Keeps a commit on a branch that andon never writes again."""
        names = (f"{branch.replace('andon/', 'andon-archive/', 1)}/{number}" for number in itertools.count(1))
        return next(name for name in names if self.set_branch(name, commit, None))

    def keep(self, ref: str, commit: str) -> None:
        self._write_ref(ref, commit)

    def message(self, ref: str) -> str:
        """Empty if there is no such commit."""
        with self._objects.asking(f"{ref}\n") as answer:
            found = read_object(answer)
        return found[2].partition(b"\n\n")[2].decode(errors="replace") if found else ""

    def delete_branch(self, branch: Branch) -> None:
        """Unless it has moved since it was read."""
        with contextlib.suppress(GitError):
            self._write_ref(f"refs/heads/{branch.name}", "0" * len(branch.tip.commit), branch.tip.commit)

    def is_ancestor(self, commit: str, of: str) -> bool:
        return not self.git.run("merge-base", "--is-ancestor", commit, of).returncode

    def merge_base(self, one: str, other: str) -> str | None:
        return self.git.run("merge-base", one, other).stdout.decode().strip() or None

    def filtered(self, paths: Sequence[str]) -> set[str]:
        """Those that the user's git passes through a filter of theirs, such as LFS or git-crypt."""
        filters = {key.split(".")[1] for key in self.config if key.startswith("filter.")}
        answers = {path: self._attributes.ask(f"{quoted(path)}\n", b"\n") for path in paths} if filters else {}
        return {path for path, line in answers.items() if os.fsdecode(line).rpartition(": ")[2] in filters}

    def is_stored_with_lf(self, path: str) -> bool:
        """Whether its attributes say so. Stored otherwise, it shows as modified in every checkout."""
        text, eol = self.git("check-attr", "-z", "text", "eol", "--", path).split("\0")[2::3]
        return text == "set" or (text == "unspecified" and eol in ("lf", "crlf"))

    def has_uncommitted_edits(self) -> bool:
        status = self.git.with_env(GIT_OPTIONAL_LOCKS="0")
        return bool(status("status", "--porcelain", "--untracked-files=no", "--ignore-submodules"))

    def trailers(self, key: str, commit: str) -> Iterator[str]:
        """Every value of one trailer in a commit's history."""
        values = f"--format=%(trailers:key={key},valueonly,unfold)"
        return filter(None, self.git("log", "--no-show-signature", f"--grep=^{key}:", values, commit, "--").split("\n"))

    @property
    def signs_commits(self) -> bool:
        return self.config.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")

    def signed_commit(self, tree: str, parents: Iterable[str], message: str) -> Snapshot:
        words = ("commit-tree", "-S", *(word for parent in parents for word in ("-p", parent)), tree)
        try:
            return Snapshot(self.git(*words, stdin=message.encode(), timeout=_SIGNING_TIMEOUT), tree)
        except GitError as error:
            raise GitError(error.cause, "Unlock your signing key, then: andon merge") from None

    def authorship(self) -> list[str]:
        """The lines with which git would put the user's name and the time on a commit. A batch asks git once."""
        self.identity()
        if self._authorship[0] != (now := int(time.time())):
            values = dict(line.partition("=")[::2] for line in self.git("var", "-l").split("\n"))
            author, committer = values["GIT_AUTHOR_IDENT"], values["GIT_COMMITTER_IDENT"]
            # In a list, git lets an author pass whom it would refuse on a commit.
            author = author if author == committer else self.git("var", "GIT_AUTHOR_IDENT")
            self._authorship = now, [f"author {author}", f"committer {committer}"]
        return self._authorship[1]

    def push(self, remote: str, commit: str, branch: str) -> None:
        """With the signed trees, so that any clone can tell that what landed is what was signed."""
        refs = (f"{commit}:refs/heads/{branch}", "+refs/andon/changes/*:refs/andon/changes/*")
        self.git("push", "--quiet", "--atomic", "--", remote, *refs, timeout=_PUSH_TIMEOUT)

    def _require_room(self, checkout: Path, old: str, new: str) -> None:
        """A git that runs out of room leaves half of the change in the checkout."""
        if (free := shutil.disk_usage(checkout).free if checkout.is_dir() else _AMPLE) < _AMPLE:
            before, after = (set(self.git("ls-tree", "-r", "-l", "-z", commit).split("\0")) for commit in (old, new))
            sizes = (row.split()[3] for row in after - before)
            # Each file ends within a block, and the index is written anew.
            if free < sum(int(size) + 4096 for size in sizes if size.isdigit()) + 200 * len(after) + 65536:
                raise Refusal(f"The disk of {checkout} has no room for the change.", "Make room, then: andon merge")

    def fast_forward(self, branch: Branch, commit: str, lock: Lock) -> bool:
        """False if the branch has moved meanwhile. Refuses to write over an edited, untracked or ignored file.

        git outlives a killed andon, so it holds `lock`: the next andon must not land the change again meanwhile.
        """
        now = self.branch(branch.name)
        if not now or now.tip != branch.tip:
            return False
        if checkout := now.checked_out_at:
            self._require_room(checkout, now.tip.commit, commit)
            careful = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--quiet")
            # The branch's own merge options could turn this into a squash that moves nothing.
            options = ("-c", f"branch.{branch.name}.mergeOptions=", "-c", "submodule.recurse=false")
            done = Git(checkout).run(*options, "merge", *careful, commit, timeout=_CHECKOUT_TIMEOUT, holding=lock)
        else:
            # Unlike update-ref, fetch refuses a branch that is being rebased or bisected.
            quiet = ("--no-write-fetch-head", "--no-tags", "--no-recurse-submodules")
            done = self.git.run("fetch", *quiet, ".", f"{commit}:refs/heads/{branch.name}", holding=lock)
        now = self.branch(branch.name)
        if now and now.tip == branch.tip:
            raise InTheWay(
                f"{branch.name} could not move; your files are as you left them.",
                "Commit, stash or move what is in the way, then: andon merge",
                output=done.stderr.decode(errors="replace"),
            )
        return bool(now and (now.tip.commit == commit or self.is_ancestor(commit, now.tip.commit)))
