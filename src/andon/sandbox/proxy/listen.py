"""Runs first in a sandbox that has a network: opens ports on its loopback, hands them to andon, and becomes the job.

Arguments: the descriptor of a socket to andon, ports joined by commas, then the job's command.
It imports only built-in modules, which halves its start-up time.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys


def main() -> None:
    channel = _socket.socket(fileno=int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    doing = ""
    try:
        for port in sys.argv[2].split(","):
            doing = f"port {port}: "
            listener = _socket.socket()
            listener.bind(("127.0.0.1", int(port)))
            listener.listen(128)
            descriptor = listener.fileno().to_bytes(4, sys.byteorder)
            channel.sendmsg([port.encode()], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
            listener.close()
        doing = ""
        # Python ignores these, and exec would pass that on.
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(number, _signal.SIG_DFL)
        os.execvp(sys.argv[3], sys.argv[3:])
    except OSError as error:
        channel.send(f"{doing}{error.strerror}".encode())
        sys.exit(127)


if __name__ == "__main__":
    main()
