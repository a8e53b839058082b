"""`forward.py IP PORT` passes that port on to loopback, until its input ends.

Temporal's dev server reaches its own parts at 127.0.0.1, so it cannot listen on another address alone.
"""

import contextlib
import socket
import sys
import threading


def pipe(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def serve(listener, port):
    while True:
        outer = listener.accept()[0]
        try:
            inner = socket.create_connection(("127.0.0.1", port))
        except OSError:
            outer.close()
            continue
        for ends in ((outer, inner), (inner, outer)):
            ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=pipe, args=ends, daemon=True).start()


if __name__ == "__main__":
    address = sys.argv[1], int(sys.argv[2])
    threading.Thread(target=serve, args=(socket.create_server(address), address[1]), daemon=True).start()
    print("listening", flush=True)
    sys.stdin.read()
