"""The `mail` example against aiosmtpd."""

import unittest

from aiosmtpd.smtp import AuthResult
from harness import BINARIES, Inbox, Program

PASSWORD = "hunter2"


class MailExample(unittest.TestCase):
    def start(self, *arguments, **settings):
        return Program(self, BINARIES / "examples/mail", *arguments, **settings)

    def test_every_mail_arrives_with_its_name_escaped(self):
        inbox = Inbox(self)
        self.assertEqual(self.start("you@example.com", SMTP_URL=inbox.url, MAIL_FROM="me@example.com").exit_status(), 0)
        self.assertEqual(inbox.recipients, ["you@example.com"] * 6)
        headers = {(mail["From"], mail["Subject"], mail.get_content_type()) for mail in inbox.mails}
        self.assertEqual(headers, {("me@example.com", "Welcome", "text/html")})
        self.assertCountEqual(
            [mail.get_content().splitlines()[0] for mail in inbox.mails],
            [f"<h1>Hello, {name}!</h1>" for name in ["Ann", "Bob", "&lt;script&gt;Eve"] * 2],
        )

    def test_a_mail_that_the_server_refuses_reaches_on_failure(self):
        inbox = Inbox(self)
        inbox.quota = 4
        example = self.start(SMTP_URL=inbox.url)
        self.assertEqual(example.exit_status(), 0)
        refusals = [line for line in example.log().splitlines() if "over quota" in line]
        self.assertEqual([line.split(":")[0] for line in refusals], ["on_failure"] * 2)

    def test_the_password_logs_in_and_is_never_printed(self):
        def authenticator(_server, _session, _envelope, _mechanism, login):
            return AuthResult(success=login.password == PASSWORD.encode(), handled=False)

        inbox = Inbox(self, authenticator=authenticator, auth_require_tls=False)
        server = f"127.0.0.1:{inbox.port}"
        for url, status in [
            (f"smtp://ann:{PASSWORD}@{server}", 0),
            (f"smtp://ann:{PASSWORD}-wrong@{server}", 1),
            (f"smtps://ann:{PASSWORD}@{server}", 1),
            (f"smtp://ann:{PASSWORD}@{server}?tls=required", 1),
            (f"imap://ann:{PASSWORD}@{server}", 1),
            (f"ann:{PASSWORD}@{server}", 1),
        ]:
            with self.subTest(url):
                example = self.start(SMTP_URL=url)
                self.assertEqual(example.exit_status(), status, example.log())
                self.assertNotIn(PASSWORD, example.log())
        self.assertEqual(len(inbox.mails), 6)
