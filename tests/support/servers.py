"""Throw-away PostgreSQL and Redis on loopback. Both can be stopped and started again."""

import itertools
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from .processes import Process
from .programs import require, unprivileged
from .waiting import free_port


class Service:
    process: Process
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"counterseal-{type(self).__name__.lower()}-"))
        self.port = free_port()

    def start(self):
        self.process.start()
        return self

    def stop(self):
        self.process.stop(self.stop_signal)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.close()


class PostgreSQL(Service):
    # An immediate shutdown: every connection breaks, and the next start recovers from the log.
    stop_signal = signal.SIGQUIT

    def __init__(self, *, durable=False):
        """`durable` keeps fsync, which only a benchmark needs: no test stops the machine."""
        programs = Path(require("postgres")).resolve().parent
        super().__init__()
        self._numbers = itertools.count(1)
        options = {"cwd": self.folder, **unprivileged(self.folder)}
        create = [programs / "initdb", "data", "--username=counterseal", "--auth=trust"]
        create += ["--no-sync", "--encoding=UTF8", "--locale=C"]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, **options)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port]
        command += ["-k", "", "-N", 300, *([] if durable else ["-F"])]
        self.process = Process(command, self.folder / "log", ready=self._answers, **options)

    def url(self, database="postgres"):
        return f"postgresql://counterseal@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        """The address of a new, empty database."""
        name = f"scratch_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self):
        try:
            psycopg.connect(self.url(), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Service):
    """Keeps nothing on disk, so stopping it loses every message."""

    def __init__(self, *, password=""):
        program = require("redis-server")
        super().__init__()
        self.url = f"redis://:{password}@127.0.0.1:{self.port}/0"
        command = [program, "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        command += ["--requirepass", password]
        self.process = Process(command, self.folder / "log", ready=self._answers, cwd=self.folder)

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.RedisError:
            return False
