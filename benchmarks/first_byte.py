"""Stands in for an agent CLI: times the first byte of a model's answers, through andon's proxy and without it."""

import http.client
import json
import os
import statistics
import sys
import time
import urllib.parse

ASKED = {"model": "m", "stream": True, "max_tokens": 9, "messages": [{"role": "user", "content": "word " * 3200}]}


def first_bytes(url: str) -> list[float]:
    address, body, times = urllib.parse.urlsplit(url), json.dumps(ASKED).encode(), []
    connection = http.client.HTTPConnection(address.netloc)
    for _ in range(200):
        began = time.perf_counter()
        connection.request("POST", f"{address.path}/v1/messages", body)
        answer = connection.getresponse()
        answer.read(1)
        times.append((time.perf_counter() - began) * 1000)
        assert answer.read() and answer.status == 200
    return times


time.sleep(1)  # An agent CLI takes a moment to start, in which the proxy gets ready.
first, *rest = first_bytes(os.environ["ANDON_PROVIDER_URL"] if len(sys.argv) < 2 else sys.argv[1])
print(first, statistics.median(rest))
