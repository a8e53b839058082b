import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from support.project import DONE, WRITE, report, wait_for

from andon.core.errors import UsageError
from andon.core.user_settings import Channel
from andon.notices import courier
from andon.notices.outbox import Notice, Outbox
from andon.project.user_settings import read_user_settings

SECRET = "s3cret-topic"
HOSTILE = "<!channel> @everyone & $(touch pwned) `id`\r\nX-Click: evil \x1b[2J é?"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.is_open.wait(100)
        self.server.heard.append((self.path, self.headers, body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Retry-After", "7")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hook)
    server.heard, server.statuses, server.is_open = [], [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}/{SECRET}"
    server.is_open.set()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.is_open.set()
    server.shutdown()
    server.server_close()


def listen(p, *channels):
    file = p.home / ".config/andon/settings.yaml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"notices": channels}))


def until_sent(p):
    wait_for(lambda: not list(p.state.glob("notices/*/*.json")))


def test_a_question_reaches_each_channel_as_text_after_andon_has_exited(p, hook):
    p.configure(builder=report(status="question", question=HOSTILE))
    listen(
        p,
        {"ntfy": f"{hook.url}/ntfy?auth=abc", "token": "tk_1"},
        {"slack": f"{hook.url}/slack"},
        {"command": 'printf "%s\\n" "$ANDON_NOTICE_TITLE" "$ANDON_NOTICE_TEXT" > told'},
        {"webhook": f"{hook.url}/unasked", "when": "ends"},
    )
    hook.is_open.clear()
    said = p.run().stdout
    assert not hook.heard
    hook.is_open.set()
    until_sent(p)

    (path, headers, text), (_, _, slack) = sorted(hook.heard, key=lambda request: request[0])
    query = parse_qs(urlsplit(path).query)
    assert (query["title"], query["auth"]) == (["repo: T1 waits for your answer"], ["abc"])
    assert headers["Authorization"] == "Bearer tk_1" and "X-Click" not in headers
    assert "$(touch pwned)" in text and "\x1b" not in text and text.endswith('Next: andon answer T1 "…"')
    assert "&lt;!channel&gt; @ everyone &amp;" in json.loads(slack)["text"]
    assert (p.home / "told").read_text() == f"repo: T1 waits for your answer\n{text}\n"
    assert not list(p.folder.rglob("pwned"))
    assert SECRET not in said
    assert not [file for file in p.state.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_a_wave_tells_of_what_came_to_rest_and_not_of_what_a_grant_signed(p, hook):
    blocked = report(status="blocked", summary="No database.")
    p.configure(builder=f'if [ "$ANDON_TICKET" = B ]; then\n{blocked}\nelse\n{WRITE}{DONE}\nfi')
    p.plan("A", "B", "C")
    listen(p, {"webhook": hook.url})
    p.andon("grant", "--scope", "ticket:A", "--max-tokens", "1M", "--until", "+1h")
    p.andon("wave", "--name", "night", exit=1)
    until_sent(p)
    *runs, wave = (json.loads(body) for _, _, body in hook.heard)
    assert sorted((each["ticket"], each["event"], each["state"]) for each in runs) == [
        ("A", "ends", "merged"),
        ("B", "stops", "stopped"),
        ("C", "waits", "waiting"),
    ]
    assert (wave["event"], wave["title"], wave["next"]) == ("ends", "repo: night has ended", "andon pending")


def test_doctor_tries_each_channel_and_no_sandbox_may_see_their_addresses(p, hook):
    assert "lists no notices" in p.andon("doctor", "--notices", exit=2).stderr
    listen(p, {"ntfy": hook.url}, {"slack": hook.url})
    hook.statuses += [200, 404]
    said = p.andon("doctor", "--notices", exit=2).stdout
    assert "✓ ntfy" in said and "answered 404" in said and SECRET not in said
    p.configure(config={"sandbox": {"read": ["~/.config"]}})
    assert "would show agents your settings" in p.run(exit=2).stderr


def test_an_outage_keeps_notices_in_order_and_a_refusal_drops_one(tmp_path, hook, monkeypatch):
    pauses, outbox = [], Outbox(tmp_path, Channel(webhook=hook.url))
    monkeypatch.setattr(courier.time, "sleep", pauses.append)
    outbox.put(Notice("ends", "stale", "", at=0))
    for title in "abc":
        outbox.put(Notice("ends", title, "", at=time.time()))
    hook.statuses += [429, 503, 503, 503, 503]
    courier.deliver_all(outbox)
    assert (pauses, len(outbox.waiting())) == ([7, 7, 15, 60], 3)

    hook.heard.clear()
    hook.statuses += [200, 400]
    courier.deliver_all(outbox)
    assert [json.loads(body)["title"] for _, _, body in hook.heard] == ["a", "b", "c"] and not outbox.waiting()
    assert (outbox.take_failure(), outbox.take_failure()) == ("the webhook address answered 400 Bad Request", None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"notices: https://x.example/{SECRET}", ":1: notices: found"),
        (f"notices: {{ntfy: x.example/{SECRET}}}", "starts with https://"),
        (f"notices: {{https://x.example/{SECRET}: ntfy}}", "unknown key"),
        (f"notices: {{ntfy: https://x.example/{SECRET}, command: ls}}", "exactly one"),
        ("notices: {when: waits}", "exactly one"),
    ],
)
def test_a_fault_in_the_settings_is_named_without_the_address(tmp_path, text, cause):
    (file := tmp_path / "settings.yaml").write_text(text)
    with pytest.raises(UsageError) as raised:
        read_user_settings(file)
    assert cause in raised.value.in_full() and SECRET not in raised.value.in_full()
