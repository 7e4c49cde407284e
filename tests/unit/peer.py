"""What a process sees of the daemon, for tests of the libraries."""

import socket
import struct
import threading
from contextlib import suppress

# From cosched/wire/messages.h.
HEADER = struct.Struct("IHH")
PROCESS = struct.Struct("IHHqqii")
QUERY, DETACH, ATTACH, HOLD, REPLY = range(6, 11)
OUTSIDE, ATTACHED, DETACHED, HELD, UNKNOWN_YET = range(5)


class Peer:
    """Answers on a socket as the daemon would for one process, and keeps the requests."""

    def __init__(self, path, state=ATTACHED):
        self.state = state
        self.requests = []
        self.connections = 0
        self.packets = []
        self.window = (900, 1000)
        self.mute = False
        self.unsure_replies = 0
        self.version_skew = 0
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(str(path))
        self.listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError):
            while packet := client.recv(256):
                if not self.mute:
                    client.send(self._answer(*HEADER.unpack_from(packet), packet))

    def _answer(self, magic, version, request, packet):
        if self.version_skew:
            return HEADER.pack(magic, version + self.version_skew, 0)
        if self.unsure_replies:
            self.unsure_replies -= 1
            return PROCESS.pack(magic, 1, REPLY, 0, 0, UNKNOWN_YET, 0)
        self.requests.append(request)
        self.packets.append(packet)
        if self.state in (ATTACHED, DETACHED):
            self.state = {DETACH: DETACHED, ATTACH: ATTACHED}.get(request, self.state)
        return PROCESS.pack(magic, 1, REPLY, *self.window, self.state, 0)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
