"""Sharing one process's worker threads, so that slow targets hold up nobody else."""

from collections import Counter

Target = tuple[str, str]  # its workspace and its name


class Shares:
    """The more threads a workspace holds, the more it must leave free. Not thread-safe."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._quarter = max(1, threads // 4)
        self._by_target: Counter[Target] = Counter()
        self._by_workspace: Counter[str] = Counter()

    def has_room(self, target: Target) -> bool:
        held, by_workspace = self._by_target[target], self._by_workspace[target[0]]
        free = self._threads - self._by_workspace.total()
        if not by_workspace:
            return free > 1  # The last one is for notifications and periodic work.
        # A target's first operation may go beyond its workspace's share.
        return free > self._quarter and (not held or (held < self._quarter and by_workspace < free))

    def take(self, target: Target) -> None:
        self._by_target[target] += 1
        self._by_workspace[target[0]] += 1

    def give_back(self, target: Target) -> None:
        self._by_target -= Counter([target])
        self._by_workspace -= Counter([target[0]])

    def exhausted(self) -> tuple[list[str], list[Target]]:
        """The workspaces, and the targets, that hold threads and may take no more."""
        workspaces = [name for name in self._by_workspace if not self.has_room((name, ""))]
        return workspaces, [target for target in self._by_target if not self.has_room(target)]
