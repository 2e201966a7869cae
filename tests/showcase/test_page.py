"""The service's page in headless Chromium, driven over the WebDriver protocol."""

import html
import os
import shutil
import unittest

from harness import Inbox, Program, Service, request, wait_for

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser:
    def __init__(self, test, service):
        driver = Program(test, "chromedriver", "--port=0")
        self.port = int(driver.wait_for_log(r"started successfully on port (\d+)\.")[1])
        # Chromium refuses to start as root with its sandbox on.
        options = {"binary": shutil.which("chromium"), "args": FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else [])}
        self.session = "/session"
        started = self.call("POST", "", {"capabilities": {"alwaysMatch": {"goog:chromeOptions": options}}})
        self.session += "/" + started["sessionId"]
        test.addCleanup(self.call, "DELETE", "")
        self.call("POST", "/url", {"url": f"http://127.0.0.1:{service.port}/"})
        wait_for("the first sample", lambda: self.figure("mail", "threads") is not None)

    def call(self, method, path, payload=None):
        answer = request(self.port, method, self.session + path, payload)
        assert answer.status == 200, answer.body
        return answer.json()["value"]

    def act(self, selector, action, **payload):
        (element,) = self.call("POST", "/element", {"using": "css selector", "value": selector}).values()
        self.call("POST", f"/element/{element}/{action}", payload)

    def evaluate(self, expression, *arguments):
        return self.call("POST", "/execute/sync", {"script": f"return {expression}", "args": arguments})

    def read(self, selector, member="textContent"):
        return self.evaluate(f"document.querySelector(arguments[0])?.{member}", selector)

    def figure(self, executor, name):
        text = self.read(f"[data-executor={executor}] dd[data-figure={name}]")
        return None if text is None else int(text)


class Page(unittest.TestCase):
    def setUp(self):
        self.inbox = Inbox(self)
        self.service = Service(self, SMTP_URL=self.inbox.url)
        self.browser = Browser(self, self.service)

    def test_the_button_fills_the_pool_and_it_grows(self):
        def plotted_top():
            return self.browser.read("[data-executor=mail] path[data-figure=threads]", "getBBox().y")

        def figures():
            return [self.browser.figure("mail", name) for name in ["threads", "active", "queued"]]

        self.assertEqual(figures(), [0, 0, 0])
        idle_top = plotted_top()
        self.inbox.gate.clear()
        self.browser.act("#burst", "click")
        wait_for("a full pool", lambda: figures() == [8, 8, 40])
        wait_for("a rejection", lambda: self.browser.figure("mail", "rejected") > 0)
        self.assertLess(plotted_top(), idle_top)
        self.inbox.gate.set()
        wait_for("the pool to shrink to its core size", lambda: figures() == [2, 0, 0])

    def test_a_script_in_a_name_stays_text_on_the_page_and_in_the_mail(self):
        name = "<script>document.title = 1</script><b>Eve</b>"
        self.browser.act("[name=name]", "value", text=name)
        self.browser.act("[name=email]", "value", text="eve@example.com")
        self.browser.act("#sign-up", "click")
        wait_for("the avatar", lambda: self.browser.read("#people img", "naturalWidth"))
        self.assertEqual(self.browser.read("#people small"), name)
        self.assertIsNone(self.browser.read("#people script, #people b"))
        (mail,) = wait_for("the mail", lambda: self.inbox.mails)
        self.assertNotIn("<script", mail.get_content())
        self.assertIn(name, html.unescape(mail.get_content()))

    def test_the_page_loads_nothing_from_elsewhere(self):
        origins = self.browser.evaluate("performance.getEntriesByType('resource').map(r => new URL(r.name).origin)")
        self.assertEqual(set(origins), {f"http://127.0.0.1:{self.service.port}"})
