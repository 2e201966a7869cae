"""An independent SMTP server, and the example programs as child processes. The CI steps run these tests."""

import asyncio
import email
import email.policy
import http.client
import json
import logging
import os
import re
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path
from typing import NamedTuple

from aiosmtpd.controller import Controller

ROOT = Path(__file__).resolve().parents[2]
BINARIES = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
GIVE_UP_SECONDS = 90

# aiosmtpd warns of its own deprecated field at each login.
logging.getLogger("mail.log").setLevel(logging.ERROR)


def wait_for(what, probe):
    """The first true value of `probe`."""
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**settings):
    """This process's, without settings that could point an example at a real server."""
    ours = ("SMTP_URL", "MAIL_FROM", "OFFHAND_", "SIGNUP_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return inherited | {name: str(value) for name, value in settings.items()}


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def request(port, method, path, payload=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=GIVE_UP_SECONDS)
    try:
        body = None if payload is None else json.dumps(payload).encode()
        connection.request(method, path, body, {"content-type": "application/json"})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


class Inbox:
    """aiosmtpd on loopback. It takes no mail while `gate` is clear, and refuses those after the first `quota`."""

    def __init__(self, test: unittest.TestCase, **options):
        self.mails, self.recipients = [], []
        self.quota = float("inf")
        self.gate = threading.Event()
        self.gate.set()
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        server = Controller(
            self, "127.0.0.1", self.port, server_hostname="inbox", ready_timeout=GIVE_UP_SECONDS, **options
        )
        server.start()
        test.addCleanup(server.stop)

    async def handle_DATA(self, _server, _session, envelope):
        while not self.gate.is_set():
            await asyncio.sleep(0.01)
        if len(self.mails) >= self.quota:
            return "552 over quota"
        self.recipients += envelope.rcpt_tos
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 ok"


class Program:
    """A child process, which ends with the test."""

    def __init__(self, test: unittest.TestCase, *command, **settings):
        self.output = test.enterContext(tempfile.NamedTemporaryFile())
        self.process = subprocess.Popen(
            command, cwd=ROOT, env=environment(**settings), stdout=self.output, stderr=subprocess.STDOUT
        )
        test.addCleanup(self.process.wait)
        test.addCleanup(self.process.kill)

    def log(self):
        return Path(self.output.name).read_text()

    def wait_for_log(self, pattern):
        def probe():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.log())
            assert found or not ended, f"it ended without logging {pattern!r}:\n{self.log()}"
            return found

        return wait_for(pattern, probe)

    def exit_status(self):
        return self.process.wait(GIVE_UP_SECONDS)


class Service(Program):
    def __init__(self, test, **settings):
        super().__init__(test, BINARIES / "signup-service", SIGNUP_LISTEN="127.0.0.1:0", **settings)
        self.port = int(self.wait_for_log(r"listening on http://127\.0\.0\.1:(\d+)\n")[1])

    def get(self, path):
        return request(self.port, "GET", path)

    def sign_up(self, name="Ann", address="ann@example.com"):
        return request(self.port, "POST", "/signup", {"name": name, "email": address})

    def executor(self, name):
        return next(executor for executor in self.get("/executors").json() if executor["name"] == name)

    def stop(self):
        self.process.terminate()
        assert self.exit_status() == 0, self.log()
