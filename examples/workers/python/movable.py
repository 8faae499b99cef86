"""The worker's end of drover's protocol, for Python 3.9 and later.

Copy this file next to your program. docs/worker-protocol.md explains the messages.
"""

import mmap
import os
import socket
import threading
import time


class Worker:
    """A movable state of `size` bytes: plain memory outside drover.

    `state` is a writable buffer, for memoryview.cast or numpy.frombuffer.
    `resumed` says whether it comes from an earlier run.
    """

    def __init__(self, size):
        self._path = os.environ.get("DROVER_SOCKET")
        if not self._path:
            self.state, self.resumed, self._word = mmap.mmap(-1, size), False, [0]
            return

        self._size, self._files, self._report = size, [], None
        self._changed = threading.Condition()
        message = b""
        while not message:
            self._connect()
            message, files = self._receive()
        verb, _, argument = message.decode().partition(" ")
        if verb != "state":
            raise RuntimeError(f"drover: {argument}")

        self.resumed = argument == "1"
        self.state = mmap.mmap(files[0], size)
        self._word = memoryview(mmap.mmap(files[1], 4)).cast("I")
        self._files = files
        self._greet()
        threading.Thread(target=self._listen, daemon=True).start()
        if self.resumed:
            self.safepoint()  # waits until the whole state has arrived

    def safepoint(self):
        """Declare that the state is consistent. A move can happen only here."""
        if not self._word[0] & 1:
            return
        last_step, reported = time.time_ns(), None
        with self._changed:
            while (word := self._word[0]) & 1:
                if word != reported:
                    self._tell(f"paused {word} {last_step}")
                    reported = word
                self._changed.wait()
            self._tell(f"running {word} {time.time_ns()}")

    def _listen(self):
        while True:
            message, _ = self._receive()
            with self._changed:
                self._changed.notify()
            if not message:  # the agent is gone: find the next
                time.sleep(0.05)
                self._connect()

    def _connect(self):
        # Going through the directory gets round the limit on a socket's address.
        directory = os.open(os.path.dirname(self._path), os.O_PATH)
        address = f"/proc/self/fd/{directory}/{os.path.basename(self._path)}"
        link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        while link.connect_ex(address) != 0:
            time.sleep(0.05)
        os.close(directory)
        with self._changed:
            self._link = link
            self._greet()

    def _greet(self):
        self._send(f"hello 1 {self._size} 0", self._files)
        if self._report:
            self._send(self._report)

    def _tell(self, report):
        self._report = report
        self._send(report)

    def _send(self, text, files=()):
        try:
            socket.send_fds(self._link, [text.encode()], files)
        except ConnectionError:
            pass  # the next agent is told on connecting

    def _receive(self):
        try:
            message, files, _, _ = socket.recv_fds(self._link, 512, 2)
        except ConnectionError:
            return b"", []
        for file in files:
            os.set_inheritable(file, False)
        return message, files
