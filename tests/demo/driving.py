"""A running `serve --demo`, known only by what it prints."""

import json
import re

from tests.support.remote import RemoteAgent, RemotePerson
from tests.support.waiting import wait_for


class Demo:
    def __init__(self, stack, **options):
        self.url = stack.url
        self.process = process = stack.serve("--demo", **options)
        endings = ("Waiting for your decision:\n", "could not file")
        wait_for(lambda: any(each in process.output() for each in endings), timeout=180)
        self.printed = printed = process.output()
        assert endings[0] in printed, printed
        self.waiting = re.findall(rf"^  {self.url}/operations/(\w+)/$", printed, re.M)
        self.passwords = dict(re.findall(r"^  (approver|operator|admin) +(\S+)", printed, re.M))
        client = json.loads(re.search(r"^\{$.*?^\}$", printed, re.M | re.S)[0])
        self.server = client["mcpServers"]["counterseal"]
        token = self.server["headers"]["Authorization"].removeprefix("Bearer ")
        self.agent = RemoteAgent(self.server["url"].removesuffix("/mcp"), token)

    def person(self, login):
        return RemotePerson(self.url, login, self.passwords[login])

    def approve(self, operation):
        """Gives the status in which it comes to rest."""
        approver = self.person("approver")
        approver.approve(operation)
        busy = ("queued", "executing", "verifying")
        wait_for(lambda: approver.review(operation)["status"] not in busy, every=0.2)
        return approver.review(operation)["status"]
