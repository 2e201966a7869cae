"""The sign-up service over HTTP, with aiosmtpd behind it."""

import html
import http.client
import itertools
import json
import re
import signal
import socket
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import GIVE_UP_SECONDS, Inbox, Service, wait_for

# The max size and the queue's capacity in service.toml.
MAIL_ROOM = 8 + 40


class ServiceTest(unittest.TestCase):
    def setUp(self):
        self.inbox = Inbox(self)

    def start(self, **settings):
        return Service(self, SMTP_URL=self.inbox.url, **settings)


class SigningUp(ServiceTest):
    def test_the_answer_comes_before_the_mail_and_the_result_can_be_fetched_later(self):
        service = self.start()
        self.inbox.gate.clear()
        answer = service.sign_up()
        self.assertEqual((answer.status, self.inbox.mails), (202, []))
        job = answer.json()["job"]
        wait_for("the avatar", lambda: service.get(job).status != 202)
        self.assertEqual(service.get(job).body[:4], b"\x89PNG")
        self.inbox.gate.set()
        wait_for("the mail", lambda: self.inbox.recipients == ["ann@example.com"])

    def test_it_needs_no_smtp_server(self):
        service = Service(self)
        service.sign_up()
        service.stop()
        self.assertIn("sent the welcome mail", service.log())

    def test_one_id_runs_through_the_log_and_no_argument_does(self):
        service = self.start()
        ids = [service.sign_up("Zelda", "zelda@example.com").json()["id"] for _ in range(3)]
        service.stop()
        for request_id in ids:
            span = re.escape(f"request{{id={request_id}}}:")
            self.assertRegex(service.log(), rf"{span} accepted the sign-up")
            self.assertRegex(service.log(), rf"mail-\d {span}task{{.*}}: sent the welcome mail")
            self.assertRegex(service.log(), rf"avatars-\d {span}task{{.*}}: drew the avatar")
        self.assertNotIn("zelda", service.log().lower())

    def test_a_failed_mail_is_logged_with_its_request(self):
        self.inbox.quota = 0
        service = self.start()
        request_id = service.sign_up().json()["id"]
        service.stop()
        self.assertRegex(service.log(), rf"ERROR.*{request_id}.*send_welcome.*over quota")

    def test_a_full_mail_executor_gives_503_and_sends_nothing(self):
        service = self.start(OFFHAND_EXECUTORS_MAIL_QUEUE_CAPACITY=2)
        self.inbox.gate.clear()
        answers = [service.sign_up() for _ in range(12)]
        self.assertEqual([answer.status for answer in answers], [202] * 10 + [503] * 2)
        self.assertEqual(answers[-1].headers["Retry-After"], "1")
        self.inbox.gate.set()
        service.stop()
        self.assertEqual(len(self.inbox.mails), 10)

    def test_a_full_avatar_executor_gives_503_and_sends_nothing(self):
        service = self.start(OFFHAND_EXECUTORS_AVATARS_QUEUE_CAPACITY=0, OFFHAND_EXECUTORS_MAIL_QUEUE_CAPACITY=10_000)
        statuses = []
        with ThreadPoolExecutor(8) as clients:

            def overload():
                statuses.extend(clients.map(lambda _: service.sign_up().status, range(16)))
                return 503 in statuses

            wait_for("a refusal", overload)
        self.assertEqual(service.executor("avatars")["rejected"], statuses.count(503))
        service.stop()
        self.assertEqual(len(self.inbox.mails), statuses.count(202))

    def test_only_the_newest_results_are_kept(self):
        service = self.start(SIGNUP_KEPT_JOBS=2)
        jobs = [service.sign_up().json()["job"] for _ in range(5)]
        wait_for("the avatars", lambda: service.executor("avatars")["completed"] == 5)
        wait_for("the results", lambda: [service.get(job).status for job in jobs] == [404, 404, 404, 200, 200])

    def test_bad_input_is_refused_with_its_reason(self):
        service = self.start()
        for name, address, status, reason in [
            (" ", "ann@example.com", 422, "1 to 100 characters"),
            ("n" * 101, "ann@example.com", 422, "1 to 100 characters"),
            ("Ann\r\nBcc: bob@example.com", "ann@example.com", 422, "one line"),
            ("Ann", "ann", 422, "must look like"),
            ("Ann", "ann@example.com, bob@example.com", 422, "must look like"),
            ("Ann", "ann@example.com\r\nBcc: bob@example.com", 422, "must look like"),
            ("Ann", None, 422, "email"),
            ("n" * 5000, "ann@example.com", 413, "limit"),
        ]:
            with self.subTest(name=name[:30], address=address):
                answer = service.sign_up(name, address)
                self.assertEqual(answer.status, status)
                self.assertIn(reason, answer.body.decode())
        service.stop()
        self.assertEqual(self.inbox.mails, [])

    def test_a_name_stays_out_of_the_subject_and_is_text_in_the_body(self):
        service = self.start()
        names = ["<script>alert(1)</script>", "{{ 7 * 7 }}", "Zoë & \"O'Neil\" 李", "=?utf-8?q?Bob?=", "é" * 100]
        for number, name in enumerate(names):
            service.sign_up(name, f"{number}@example.com")
        service.stop()
        mails = dict(zip(self.inbox.recipients, self.inbox.mails))
        for number, name in enumerate(names):
            with self.subTest(name):
                mail = mails[f"{number}@example.com"]
                self.assertEqual(mail["Subject"], "Welcome")
                self.assertEqual(html.unescape(re.match("<h1>Hello, ([^<>]*)!</h1>", mail.get_content())[1]), name)


class Stopping(ServiceTest):
    def test_under_load_there_is_one_mail_for_each_success(self):
        for backlog in [False, True] * 3:
            with self.subTest(backlog=backlog):
                self.inbox = Inbox(self)
                self.stop_under_load(backlog)

    def stop_under_load(self, backlog):
        """With a backlog, the signal finds the executor full. Without, it finds requests being admitted."""
        service = self.start() if backlog else self.start(
            OFFHAND_EXECUTORS_MAIL_QUEUE_CAPACITY=10_000, OFFHAND_EXECUTORS_AVATARS_QUEUE_CAPACITY=10_000
        )
        accepted = []

        def client(number):
            for count in itertools.count():
                address = f"{number}-{count}@example.com"
                try:
                    status = service.sign_up(address=address).status
                except (ConnectionError, http.client.HTTPException):
                    return
                self.assertIn(status, (202, 503))
                if status == 202:
                    accepted.append(address)

        with ThreadPoolExecutor(8) as pool:
            clients = pool.map(client, range(8))
            try:
                wait_for("load", lambda: len(accepted) >= 60)
                if backlog:
                    self.inbox.gate.clear()
                    wait_for("a backlog", lambda: len(accepted) - len(self.inbox.mails) >= MAIL_ROOM)
            finally:
                service.process.terminate()
            service.wait_for_log("finishing the accepted tasks")
            self.inbox.gate.set()
            list(clients)
        self.assertEqual(service.exit_status(), 0, service.log())
        self.assertCountEqual(self.inbox.recipients, accepted)

    def begin_request(self, service):
        """Returns once the service is waiting for the body."""
        body = json.dumps({"name": "Ann", "email": "ann@example.com"}).encode()
        client = self.enterContext(socket.create_connection(("127.0.0.1", service.port), GIVE_UP_SECONDS))
        client.sendall(
            b"POST /signup HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
            b"expect: 100-continue\r\ncontent-length: %d\r\n\r\n" % len(body)
        )
        self.assertIn(b"100 Continue", client.recv(1024))
        return client, body

    def test_a_request_that_is_open_at_the_signal_gets_its_answer_and_its_mail(self):
        service = self.start(SIGNUP_CLIENT_GRACE=f"{GIVE_UP_SECONDS}s")
        client, body = self.begin_request(service)
        service.process.send_signal(signal.SIGINT)
        service.wait_for_log("answering the open requests")
        client.sendall(body)
        self.assertIn(b"202 Accepted", client.recv(1024))
        self.assertEqual((service.exit_status(), self.inbox.recipients), (0, ["ann@example.com"]))

    def test_a_stalled_client_does_not_hold_up_the_exit(self):
        service = self.start(SIGNUP_CLIENT_GRACE="100ms")
        self.begin_request(service)
        service.stop()
        self.assertIn("still connected after 100ms", service.log())
        self.assertEqual(self.inbox.mails, [])
