"""A real Gitea on loopback. An organisation owns its repositories, and andon's user is no administrator."""

import itertools
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
from support.project import wait_for
from support.tools import need

PASSWORD = "only-for-this-test"
TEAMS = {"write": ("dev", "maria"), "read": ("olga",)}
_CONFIG = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
MAX_RESPONSE_ITEMS = 2
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


@contextmanager
def serving(folder):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    (folder / "app.ini").write_text(_CONFIG.format(folder=folder, port=port))
    gitea = [need("gitea").resolve(), "--config", folder / "app.ini"]
    options = {"env": {"HOME": str(folder), "PATH": "/usr/local/bin:/usr/bin:/bin", "USER": "git"}, "cwd": folder}
    with (folder / "output").open("w") as log:
        process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log, **options)
    try:
        server = Server(f"http://127.0.0.1:{port}")
        wait_for(lambda: server.is_up() or process.poll() is not None, 120)
        admin = ("--admin", "--username", "root", "--password", PASSWORD, "--email", "root@example.invalid")
        subprocess.run([*gitea, "admin", "user", "create", *admin], check=True, capture_output=True, **options)
        server.populate()
        yield server
    finally:
        process.kill()
        process.wait()


class Server:
    def __init__(self, url):
        self.url, self.http, self.numbers = url, httpx.Client(timeout=100, trust_env=False), itertools.count(1)

    def is_up(self):
        try:
            return self.http.get(f"{self.url}/api/v1/version").is_success
        except httpx.TransportError:
            return False

    def try_to(self, method, path, by="root", /, **body):
        return self.http.request(method, f"{self.url}/api/v1/{path}", auth=(by, PASSWORD), json=body)

    def call(self, method, path, by="root", /, **body):
        response = self.try_to(method, path, by, **body)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def populate(self):
        self.call("POST", "orgs", username="team")
        for access, members in TEAMS.items():
            units = dict.fromkeys(("repo.code", "repo.pulls"), access) | {"repo.issues": "write"}
            team = self.call("POST", "orgs/team/teams", name=access, units_map=units, includes_all_repositories=True)
            for name in members:
                account = {"username": name, "email": f"{name}@example.invalid", "password": PASSWORD}
                self.call("POST", "admin/users", **account, must_change_password=False)
                self.call("PUT", f"teams/{team['id']}/members/{name}")
        scopes = ["write:repository", "write:issue", "read:organization", "read:user"]
        self.token = self.call("POST", "users/dev/tokens", "dev", name="andon", scopes=scopes)["sha1"]


class Gitea:
    """One repository, and what its people do there. The stand-ins have the same methods."""

    def __init__(self, server):
        self.server, self.path = server, f"team/app{next(server.numbers)}"
        server.call("POST", "orgs/team/repos", name=self.path[5:], default_branch="main")
        self.label_id = self.call("POST", "labels", name="andon", color="#00aabb")["id"]
        self.token, self.config, self.env = server.token, "gitea", {"GITEA_TOKEN": server.token}
        self.remote = f"{server.url}/{self.path}.git".replace("//", f"//dev:{self.token}@")

    def call(self, method, path, by="root", /, **body):
        return self.server.call(method, f"repos/{self.path}/{path}", by, **body)

    def protect(self):
        self.call("POST", "branch_protections", rule_name="main", enable_push=False)

    def issue(self, title, body="", by="maria", labelled_by="maria"):
        number = self.call("POST", "issues", by, title=title, body=body)["number"]
        if labelled_by:
            self.label(number, labelled_by)
        return number

    def label(self, number, by="maria"):
        def is_in_one_second():
            self.call("DELETE", f"issues/{number}/labels", by)
            began = int(time.time())
            self.call("POST", f"issues/{number}/labels", by, labels=[self.label_id])
            return int(time.time()) == began

        wait_for(is_in_one_second)

    def edit(self, number, body, by):
        # Gitea's times are whole seconds.
        began = int(time.time())
        wait_for(lambda: int(time.time()) > began)
        self.call("PATCH", f"issues/{number}", by, body=body)

    def block(self, number, by_issue):
        self.call("POST", f"issues/{number}/dependencies", owner="team", repo=self.path[5:], index=by_issue)

    def close(self, number):
        self.call("PATCH", f"issues/{number}", state="closed")

    def comments(self, number):
        return [each["body"] for each in self.call("GET", f"issues/{number}/comments")]

    def pulls(self):
        pages = (self.call("GET", f"pulls?state=all&page={page}") for page in itertools.count(1))
        return {
            each["number"]: {
                "branch": each["head"]["label"],
                "state": "merged" if each["merged"] else each["state"],
                "body": each["body"],
                "head": each["head"]["sha"],
            }
            for page in itertools.takewhile(bool, pages)
            for each in page
        }

    def review(self, number, by, text, path, line):
        on_line = [{"path": path, "new_position": line, "body": text}]
        self.call("POST", f"pulls/{number}/reviews", by, event="REQUEST_CHANGES", body="See below.", comments=on_line)

    def talk(self, number, by, text):
        self.call("POST", f"issues/{number}/comments", by, body=text)

    def ci(self, number, verdict, said=""):
        state = {"green": "success", "red": "failure"}.get(verdict, verdict)
        self.call("POST", f"statuses/{self.pulls()[number]['head']}", state=state, context="lint", description=said)

    def squash(self, number):
        """It is refused until Gitea has seen that the request merges cleanly."""
        how = {"Do": "squash", "MergeTitleField": "Squashed", "MergeMessageField": "By hand."}
        path = f"repos/{self.path}/pulls/{number}/merge"
        wait_for(lambda: self.server.try_to("POST", path, "maria", **how, delete_branch_after_merge=True).is_success)
