"""Commands that only stand in front of something else."""

import re
import shlex
import shutil

from . import addresses, programs
from .servers import LeftOut, Server

# Options of mcp-remote that change nothing about the server.
_IDLE_SWITCHES = {"--allow-http", "--debug", "--silent"}


def command_of(server: Server) -> list[str]:
    """Not expanded yet."""
    command = [server.command, *server.args]
    # Cursor takes a whole line as the command.
    is_path = re.match(r"[/.~$]|[A-Za-z]:", server.command)
    if " " in server.command and not (is_path or shutil.which(server.command)):
        try:
            command[:1] = shlex.split(server.command)
        except ValueError:
            raise LeftOut("its command has a quote that is not closed") from None
    if [word.lower().removesuffix(".exe") for word in command[:2]] == ["cmd", "/c"]:
        command = command[2:]  # Windows needs it to start npx.
    if not command:
        raise LeftOut("its command is empty")
    return command


def behind_mcp_remote(server: Server, command: list[str]) -> Server | None:
    """The server that mcp-remote reaches, if Counterseal can do the same without it."""
    program = programs.of(command)
    if program.name != "mcp-remote":
        return None

    def with_own_variables(text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda found: server.env.get(found[1]) or found[0], text)

    url, headers, transport, oauth = "", {}, "", server.oauth
    words = map(with_own_variables, command[program.start :])
    for word in words:
        if word == "--header":
            name, _, value = next(words, "").partition(":")
            headers[name.strip()] = value
        elif word == "--transport":
            transport = next(words, "").partition("-")[0]
        elif word.startswith("-") and word not in _IDLE_SWITCHES:
            return None
        elif word.isdecimal():  # the port to which a sign-in returns
            oauth = True
        elif not word.startswith("-"):
            url = url or word
    # It tries both transports, so only `sse` tells anything.
    kind = "sse" if transport == "sse" else ""
    reached = server.model_copy(
        update={"command": "", "url": url, "headers": headers, "type": kind, "oauth": oauth}
    )
    return None if not url or addresses.is_legacy(reached) else reached
