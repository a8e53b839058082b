"""A package index on this machine's loopback, for Python, Node, Rust and Go, with packages made on the spot."""

import functools
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from support.files import write_files


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.logins.append(self.headers.get("Authorization"))


class Registry:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        self.logins = self._server.logins = []
        """One entry for each request."""
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def wheel(self, name, version="1.0"):
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}.py": f"VERSION = {version!r}\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        self._put(f"simple/{name}/{name}-{version}-py3-none-any.whl", _zip(files))

    def sdist(self, name, code):
        """Runs `code` as soon as anyone builds it."""
        project = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
        files = {f"{name}-1.0/pyproject.toml": project, f"{name}-1.0/backend.py": code}
        self._put(f"simple/{name}/{name}-1.0.tar.gz", _tar(files))

    def npm(self, name):
        """Its install script leaves a file named `built` beside it."""
        manifest = {"name": name, "version": "1.0.0", "scripts": {"postinstall": "touch built"}}
        archive = _tar({"package/package.json": json.dumps(manifest), "package/index.js": f"exports.name = '{name}'"})
        self._put(f"npm/files/{name}-1.0.0.tgz", archive)
        dist = {"tarball": f"{self.url}/npm/files/{name}-1.0.0.tgz", "shasum": hashlib.sha1(archive).hexdigest()}
        versions = {"1.0.0": {**manifest, "dist": dist, "hasInstallScript": True}}
        self._put(
            f"npm/{name}", json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}).encode()
        )

    def crate(self, name):
        manifest = f"[package]\nname = '{name}'\nversion = '1.0.0'\n"
        archive = _tar({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": "pub const N: u8 = 1;"})
        entry = {
            "name": name,
            "vers": "1.0.0",
            "deps": [],
            "features": {},
            "cksum": hashlib.sha256(archive).hexdigest(),
        }
        self._put("cargo/config.json", json.dumps({"dl": f"{self.url}/cargo/files"}).encode())
        self._put(f"cargo/{name[:2]}/{name[2:4]}/{name}", json.dumps(entry).encode())
        self._put(f"cargo/files/{name}/1.0.0/download", archive)

    def module(self, name):
        path = f"example.invalid/{name}"
        files = {"go.mod": f"module {path}\n", "a.go": f"package {name}\nconst N = 1\n"}
        self._put(f"go/{path}/@v/v1.0.0.zip", _zip({f"{path}@v1.0.0/{file}": text for file, text in files.items()}))
        self._put(f"go/{path}/@v/v1.0.0.mod", files["go.mod"].encode())
        self._put(f"go/{path}/@v/v1.0.0.info", b'{"Version": "v1.0.0"}')
        self._put(f"go/{path}/@v/list", b"v1.0.0\n")

    def _put(self, path, content):
        write_files(self.folder, {path: content})


def _zip(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def _tar(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()
