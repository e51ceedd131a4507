import io
from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import JSONParser

from gateway.config.policy import Limits
from gateway.policy import bodies


class BoundedJSON(JSONParser):
    """The size was limited before Django saw the request; this limits the nesting."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read()
        bodies.check_nesting(body, Limits().depth)
        return super().parse(io.BytesIO(body), media_type, parser_context)
