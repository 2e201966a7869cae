"""The service's `/metrics`, as a real Prometheus reads it."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from urllib.parse import urlencode

from harness import Inbox, Program, Service, free_port, request, wait_for


class Prometheus:
    def __init__(self, test, service):
        folder = Path(test.enterContext(tempfile.TemporaryDirectory()))
        targets = [{"targets": [f"127.0.0.1:{service.port}"]}]
        scrape = {"job_name": "signup", "scrape_interval": "1s", "static_configs": targets}
        # JSON is YAML too.
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))
        self.port = free_port()
        Program(
            test,
            "prometheus",
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ).wait_for_log("ready to receive web requests")

    def query(self, expression):
        answer = request(self.port, "GET", "/api/v1/query?" + urlencode({"query": expression})).json()
        return [float(series["value"][1]) for series in answer["data"]["result"]]

    def await_values(self, expected):
        for expression, value in expected.items():
            wait_for(f"{expression} to be {value}", lambda: self.query(expression) == [value])


class Metrics(unittest.TestCase):
    def setUp(self):
        """Leaves 8 mails running and 4 queued, with 3 sign-ups refused. The server will refuse 2 of the 12."""
        self.inbox = Inbox(self)
        self.inbox.quota = 10
        self.inbox.gate.clear()
        self.service = Service(self, SMTP_URL=self.inbox.url, OFFHAND_EXECUTORS_MAIL_QUEUE_CAPACITY=4)
        self.assertEqual([self.service.sign_up().status for _ in range(15)], [202] * 12 + [503] * 3)

    def test_queries_return_the_right_counts(self):
        prometheus = Prometheus(self, self.service)
        prometheus.await_values({
            'up{job="signup"}': 1,
            'executor_pool_core_threads{name="mail"}': 2,
            'executor_pool_max_threads{name="mail"}': 8,
            'executor_pool_size_threads{name="mail"}': 8,
            'executor_active_threads{name="mail"}': 8,
            'executor_queued_tasks{name="mail"}': 4,
            'executor_queue_remaining_tasks{name="mail"}': 0,
            'executor_rejected_tasks_total{name="mail"}': 3,
            'executor_completed_tasks_total{name="mail"}': 0,
        })
        self.inbox.gate.set()
        prometheus.await_values({
            'executor_completed_tasks_total{name="mail"}': 12,
            'executor_failed_tasks_total{name="mail"}': 2,
            'executor_active_threads{name="mail"}': 0,
            'executor_queued_tasks{name="mail"}': 0,
            'executor_seconds_count{name="mail"}': 12,
            'executor_idle_seconds_count{name="mail"}': 12,
            'executor_function_seconds_count{function="signup_service::tasks::send_welcome"}': 12,
            # The avatar of a refused sign-up is cancelled, unless it had begun.
            'executor_completed_tasks_total{name="avatars"} + executor_cancelled_tasks_total': 15,
        })

    def test_promtool_finds_no_fault(self):
        self.inbox.gate.set()
        wait_for("the mails", lambda: self.service.executor("mail")["completed"] == 12)
        exposition = self.service.get("/metrics").body
        self.assertIn(b'executor_completed_tasks_total{name="mail"} 12', exposition)
        check = subprocess.run(["promtool", "check", "metrics"], input=exposition, capture_output=True)
        self.assertEqual((check.returncode, check.stdout + check.stderr), (0, b""))
