"""relay.py HOST:PORT SECONDS forwards a loopback port, and adds so much to each round trip."""

import queue
import socket
import sys
import threading
import time
from contextlib import suppress


def forward(source: socket.socket, sink: socket.socket, delay: float) -> None:
    on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        with suppress(OSError):
            for due, data in iter(on_the_way.get, (0, b"")):
                time.sleep(max(due - time.monotonic(), 0))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=deliver, daemon=True).start()
    with suppress(OSError):
        while data := source.recv(1 << 20):
            on_the_way.put((time.monotonic() + delay, data))
    on_the_way.put((0, b""))


def main() -> None:
    host, _, port = sys.argv[1].rpartition(":")
    delay = float(sys.argv[2]) / 2
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
        while True:
            near, far = listener.accept()[0], socket.create_connection((host, int(port)))
            for ends in (near, far), (far, near):
                threading.Thread(target=forward, args=(*ends, delay), daemon=True).start()


if __name__ == "__main__":
    main()
