"""The three tools. A change to any word here changes the pin, and suspends every such target."""

from functools import partial

from approvals.types import Json

from ..rehearsals import definition

DESCRIBE, QUERY, EXECUTE = "describe", "query", "execute"

_SQL: Json = {
    "type": "object",
    "properties": {
        "sql": {"type": "string", "description": "PostgreSQL. Write parameters as $1, $2."},
        "params": {
            "type": "array",
            "items": {},
            "description": "The values of $1, $2 and so on. Give an exact decimal, a large "
            "integer or a date as text, and bytea as \\x and hex digits.",
        },
    },
    "required": ["sql"],
    "additionalProperties": False,
}


_tool = partial(definition, reader=QUERY)

TOOLS = [
    _tool(
        DESCRIBE,
        "read",
        "Lists the tables and views that you may read. With a table, gives its columns, keys, "
        "indexes and triggers.",
        {
            "type": "object",
            "properties": {"table": {"type": "string", "description": "Such as public.orders."}},
            "additionalProperties": False,
        },
    ),
    _tool(
        QUERY,
        "read",
        "Gives the columns and rows of one SELECT, or of EXPLAIN of one. If `more` is true, rows "
        "were left out. Values of numeric, json and dates, and integers from 2^53, come as text.",
        _SQL,
    ),
    _tool(
        EXECUTE,
        "write",
        "Changes data or schema: one statement, or several INSERT, UPDATE and DELETE statements "
        "as one transaction, without BEGIN or COMMIT. It is rehearsed first, and commits only if "
        "it then changes the same rows.",
        _SQL,
    ),
]
