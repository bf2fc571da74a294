"""Chromium without a window, driven over the pipes of its DevTools protocol. It can open only local files."""

import base64
import contextlib
import fcntl
import json
import os
import select
import shutil
import tempfile
import time

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # Its sandbox refuses root, as which CI runs.
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--window-size=1000,1200",
]
PATIENCE = 120  # seconds


class Tab:
    def __init__(self, commands, replies):
        self._commands, self._replies = commands, replies
        self._unread, self._count, self._session = b"", 0, {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")

    def call(self, method, **parameters):
        self._count += 1
        message = {"id": self._count, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                assert select.select([self._replies], [], [], PATIENCE)[0], f"no answer to {method}"
                chunk = os.read(self._replies, 1 << 20)
                assert chunk, "Chromium has ended"
                self._unread += chunk
            text, _, self._unread = self._unread.partition(b"\0")
            if (reply := json.loads(text)).get("id") == self._count:
                assert "result" in reply, reply
                return reply["result"]
            self.events.append(reply)

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("location.protocol == 'file:' && document.readyState == 'complete'")

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def wait_for(self, expression, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline, expression
            meanwhile()
            time.sleep(0.05)
        return value

    def mouse(self, kind, x, y, pressed=False):
        button = {"button": "left", "buttons": int(kind != "mouseReleased"), "clickCount": 1} if pressed else {}
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **button)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextlib.contextmanager
def open_tab():
    (their_commands, commands), (replies, their_replies) = os.pipe(), os.pipe()
    # Chromium expects the descriptors 3 and 4, which the pipes themselves may hold.
    theirs = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (their_commands, their_replies)]
    actions = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(theirs, 3)]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # The test environment's libraries are not the ones that the system's Chromium was built with.
        environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
        arguments = [PROGRAM, *FLAGS, f"--user-data-dir={profile}"]
        process = os.posix_spawn(PROGRAM, arguments, environment, file_actions=actions)
        for end in their_commands, their_replies, *theirs:
            os.close(end)
        try:
            yield Tab(commands, replies)
        finally:
            os.close(commands)  # Chromium ends when its pipe closes.
            os.waitpid(process, 0)
            os.close(replies)
