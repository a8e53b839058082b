"""Every request here goes to a server that the test started on loopback."""

import socket
import threading
from unittest.mock import AsyncMock

import pytest
from support.tools import need

from andon.core.errors import LaunchError
from andon.sandbox.job import Answer, Forward, Network
from andon.sandbox.proxy import destinations
from andon.sandbox.proxy.egress import board_lock

# An empty list of exceptions makes curl use the proxy for loopback too.
PROXIED = "curl -sS --noproxy ''"
BOTH_WAYS = pytest.mark.parametrize("way", ["", "--proxytunnel"], ids=["plain", "tunnel"])


@pytest.fixture(autouse=True)
def curl():
    need("curl")


def test_a_job_has_only_its_own_loopback(confined, server):
    assert confined.run(f"curl -s http://127.0.0.1:{server.port}").code == 7
    assert server.requests == []


def test_a_listed_port_is_lent(confined, server):
    for network in (Network(ports=(server.port,)), Network(hosts=(f"localhost:{server.port}",))):
        assert confined.output(f"curl -sS http://localhost:{server.port}/a", network=network) == "GET /a 0"


@pytest.mark.parametrize("way", ["curl -sS", PROXIED, f"{PROXIED} --proxytunnel"], ids=["lent", "plain", "tunnel"])
def test_no_setting_opens_the_port_of_a_board(confined, server, way):
    network = Network(ports=(server.port,), hosts=("localhost",))
    with board_lock(confined.state, server.port):
        assert confined.run(f"{way} -f http://localhost:{server.port}", network=network).code != 0
    assert server.requests == []
    assert confined.output(f"{way} -f http://localhost:{server.port}/a", network=network) == "GET /a 0"


@BOTH_WAYS
def test_a_listed_host_is_reached(confined, server, way):
    url = f"http://localhost:{server.port}"
    command = f"head -c 3000000 /dev/zero | {PROXIED} {way} --data-binary @- {url}/a?b {url}/c"
    assert confined.output(command, network=Network(hosts=("localhost",))) == "POST /a?b 3000000POST /c 3000000"


@BOTH_WAYS
@pytest.mark.parametrize("network", [Network(hosts=("localhost:61999",)), Network(public=True)], ids=["port", "public"])
def test_the_rest_of_this_machine_is_refused(confined, server, way, network):
    assert confined.run(f"{PROXIED} -f {way} http://localhost:{server.port}", network=network).code != 0
    assert f"localhost:{server.port} is not open" in confined.log.read_text()
    assert server.requests == []


def test_a_public_address_is_reached(bench, server, monkeypatch):
    monkeypatch.setattr(destinations, "is_global", lambda _: True)
    command = f"{PROXIED} http://127.0.0.1:{server.port}/a"
    assert "is not open" in bench.output(command, network=Network(public=True))
    monkeypatch.setattr(destinations, "is_this_machine", lambda _: False)
    assert bench.output(command, network=Network(public=True)) == "GET /a 0"


@BOTH_WAYS
def test_the_user_s_own_proxy_is_used_and_its_login_stays_outside(confined, server, monkeypatch, way):
    monkeypatch.setenv("ALL_PROXY", f"http://me:dummy@127.0.0.1:{server.port}")
    output = confined.output(f"env; curl -sS {way} http://index.test/a", network=Network(hosts=("*.test",)))
    assert "dummy" not in output
    assert output.endswith("/a 0")
    _, target, headers = server.requests[0]
    assert target == ("index.test:80" if way else "http://index.test/a")
    assert headers["proxy-authorization"] == "Basic bWU6ZHVtbXk="


@pytest.fixture
def no_dns(monkeypatch):
    """Only `inner.test` has an address, and a private one."""
    resolve = socket.getaddrinfo

    def look_up(host, *args, **options):
        if host not in ("inner.test", "127.0.0.1"):
            raise socket.gaierror("no DNS")
        return resolve("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@BOTH_WAYS
def test_a_name_that_only_the_user_s_proxy_knows_is_left_to_it(bench, server, monkeypatch, no_dns, way):
    network = Network(public=True)
    bench.run(f"curl -sS {way} http://index.test/a", network=network)
    assert "cannot be reached: no DNS" in bench.log.read_text()
    monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{server.port}")
    for host in ("inner.test", "wiki", "wiki.internal"):
        bench.run(f"curl -sS {way} http://{host}/a", network=network)
        assert f"{host}:80 is not open" in bench.log.read_text()
    assert server.requests == []
    assert bench.output(f"curl -sS {way} http://index.test/a", network=network).endswith("/a 0")


@pytest.mark.parametrize("scheme", ["socks5", "https"])
def test_a_proxy_of_another_kind_is_refused_and_not_bypassed(bench, server, monkeypatch, no_dns, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:dummy@127.0.0.1:{server.port}")
    url, cause = f"http://inner.test:{server.port}", f"ALL_PROXY names a {scheme}:// proxy"
    output = bench.output(f"curl -sS {url}", network=Network(hosts=("inner.test",)))
    assert cause in output
    assert "dummy" not in output
    provider = Provider(server.port)
    provider.route = AsyncMock(return_value=Forward(url, {}, provider))
    with pytest.raises(LaunchError, match=cause):
        bench.run("curl -s $MODEL_URL/a; sleep 200", network=Network(provider=provider))
    assert server.requests == []


def test_a_malformed_host_is_named(confined):
    with pytest.raises(LaunchError, match="index:http"):
        confined.run("true", network=Network(hosts=("index:http",)))


@pytest.mark.parametrize(
    ("host", "port", "expected"),
    [
        ("a.test", 1, True),
        ("b.a.test", 1, False),
        ("x.y.wild.test", 1, True),
        ("notwild.test", 1, False),
        ("port.test", 8080, True),
        ("port.test", 80, False),
    ],
)
def test_hosts_are_matched(host, port, expected):
    assert destinations.is_listed(host, port, ("A.test", "*.wild.test", "port.test:8080")) is expected


def test_addresses_are_classified():
    private = "127.0.0.1 0.0.0.0 10.0.0.1 100.64.0.1 224.0.0.1 ::1 fd00::1 fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1"
    assert not any(map(destinations.is_global, private.split()))
    assert all(map(destinations.is_global, ["11.0.0.1", "2a00::1", "64:ff9b::b00:1"]))


class Provider:
    url_variable = "MODEL_URL"

    def __init__(self, port):
        self.port, self.read, self.closed = port, b"", 0

    async def route(self, method, target, headers, body):
        if target == "/other":
            return Answer(404, b"refused")
        return Forward(f"http://127.0.0.1:{self.port}{target}", {**headers, "x-key": "dummy-key"}, self)

    def begin(self, status):
        pass

    def feed(self, chunk):
        self.read += chunk

    def close(self):
        self.closed += 1


def test_the_provider_is_reached_with_a_key_that_the_job_never_sees(any_bench, server):
    provider = Provider(server.port)
    command = "env; curl -sS -d body $MODEL_URL/a $MODEL_URL/b $MODEL_URL/other"
    output = any_bench.output(command, network=Network(provider=provider))
    assert output.endswith("POST /a 4POST /b 4refused")
    assert "dummy-key" not in output
    assert [headers["x-key"] for _, _, headers in server.requests] == ["dummy-key"] * 2
    assert (provider.read, provider.closed) == (b"POST /a 4POST /b 4", 2)


def test_an_answer_reaches_the_job_while_the_provider_is_still_writing_it(bench):
    seen = threading.Event()

    def answer(listener):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nfirst\n")
            connection.sendall(b"in time\n" if seen.wait(30) else b"held back\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, args=[listener], daemon=True).start()
        network = Network(provider=Provider(listener.getsockname()[1]))
        assert bench.output("curl -sSN $MODEL_URL/a", network=network, on_line=lambda _: seen.set()) == "first\nin time"


def test_an_error_that_quotes_the_key_is_passed_on_without_it(bench):
    def answer(listener):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            head = b"HTTP/1.1 403 Forbidden\r\ntransfer-encoding: chunked\r\n\r\n"
            connection.sendall(head + b"8\r\nbad dumm\r\n5\r\ny-key\r\n0\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, args=[listener], daemon=True).start()
        provider = Provider(listener.getsockname()[1])
        assert bench.output("curl -sS $MODEL_URL/a", network=Network(provider=provider)) == "bad ***"
    assert provider.read == b"bad ***"


def test_the_provider_answers_only_with_the_job_s_token(any_bench, server):
    output = any_bench.output("curl -sS ${MODEL_URL%/*}/a", network=Network(provider=Provider(server.port)))
    assert "another job" in output
    assert server.requests == []


def test_a_provider_that_is_down_is_a_bad_gateway(bench):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        network = Network(provider=Provider(closed.getsockname()[1]))
        assert bench.output("curl -s -w ' %{http_code}' $MODEL_URL/a", network=network).endswith(" 502")


def test_a_fault_in_the_provider_ends_the_job(confined, server, sleeper):
    provider = Provider(server.port)
    provider.route = lambda *_: 1 / 0
    with pytest.raises(ZeroDivisionError):
        confined.run(f"curl -s $MODEL_URL/a; {sleeper.command}", network=Network(provider=provider))
