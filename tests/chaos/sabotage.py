"""Kills processes and spoils replies."""

import time
from collections import Counter

from .workload import TOOLS

SPOILS = ["drop_reply"] * 3 + ["drop_request", "http_500", "error_after", "do_nothing", "do_other"]


class Saboteur:
    def __init__(self, bank, victims, rng):
        """`victims` gives, for each kind, the processes to choose from."""
        self.bank, self.victims, self.rng = bank, victims, rng
        self.kills = Counter()
        self._turns = []

    def spoil_a_reply(self):
        self.bank.fault(self.rng.choice(list(TOOLS)), self.rng.choice(SPOILS))

    def strike(self):
        # Shuffled rounds, so that even a short run meets every kind.
        if not self._turns:
            self._turns = self.rng.sample([*self.victims, "worker"], len(self.victims) + 1)
        kind = self._turns.pop()
        victim = self.rng.choice(self.victims[kind])
        # A write takes milliseconds. Holding some open makes the kill land in the middle of them.
        hang = self.rng.choice(["hang_before", "hang_after"])
        for tool in self.rng.sample(list(TOOLS), 2):
            self.bank.fault(tool, hang)
        time.sleep(self.rng.uniform(0.3, 1.5))
        victim.kill()
        self.kills[kind] += 1
        self.bank.sql("DELETE FROM faults WHERE kind LIKE 'hang%'")
        self.bank.release()
        time.sleep(self.rng.uniform(0, 1))
        victim.start()
        self.bank.release()
