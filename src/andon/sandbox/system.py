"""What a sandbox shows of the operating system."""

import functools
import glob
import os
import pwd
import sys

FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store")

NAMES = ("/etc/passwd", "/etc/group", "/etc/hosts", "/etc/nsswitch.conf")
"""For a sandbox that cannot show files of its own in their place."""
PRIVATE = ("/usr/local/var",)
"""Within the folders above: the data of Homebrew's servers."""
DEVICES = tuple(
    f"/dev/{name}" for name in ("null", "zero", "random", "urandom", "fd", "stdin", "stdout", "stderr", "dtracehelper")
)
"""For macOS, where a job has no /dev of its own, and the rest holds the user's terminals."""

# Not /System as a whole, which has a way to every file of the user's.
_MACOS = """
    /System/Library /System/Cryptexes /System/iOSSupport /System/Volumes/Preboot/Cryptexes
    /Library/Apple /Library/Developer /Library/Fonts /Library/Frameworks /Library/Java /Library/Perl /Library/Ruby
    /Applications/Xcode*.app /Library/Preferences/com.apple.dt.Xcode.plist
    /var/select /var/db/xcode_select_link /var/db/dyld /var/db/oah /var/db/timezone /etc/zshenv /etc/ssl/x509v3.cnf
"""

# Listed one by one, because /etc also holds passwords, private keys and the logins of package managers.
# Debian's Chromium does not start without its folder, whose other files may hold API keys.
_SETTINGS = """
    alternatives ld.so.cache localtime timezone os-release debian_version protocols services mime.types
    chromium.d/README fonts terminfo java* .java python3* perl php R texmf maven/m2.conf maven/logging crypto-policies
    ssl/certs ssl/cert.pem ssl/openssl.cnf ssl/ca-bundle.pem ca-certificates/extracted
    pki/ca-trust pki/java pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
"""

HOSTNAME = "andon"
UTF8_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"


@functools.cache
def settings() -> list[str]:
    patterns = [*(f"/etc/{name}" for name in _SETTINGS.split()), *(_MACOS.split() if sys.platform == "darwin" else ())]
    return [path for pattern in patterns for path in glob.glob(pattern)]


def home() -> str:
    folder = os.path.abspath(os.path.expanduser("~"))
    # Containers give "/" to a user who has no account.
    return "/home/andon" if folder == "/" else folder


def identity() -> tuple[int, int]:
    """Never root, as whom agent programs and database servers refuse to run."""
    return (os.getuid(), os.getgid()) if os.getuid() else (1000, 1000)


@functools.cache
def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name if os.getuid() else "andon"
    except KeyError:
        return "andon"


def generated_files() -> dict[str, str]:
    name, (user, group) = user_name(), identity()
    return {
        "/etc/passwd": f"{name}:x:{user}:{group}::{home()}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
        "/etc/group": f"{name}:x:{group}:\nnogroup:x:65534:\n",
        "/etc/hosts": f"127.0.0.1 localhost {HOSTNAME}\n::1 ip6-localhost\n",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
