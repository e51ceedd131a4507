"""One change to the configuration's text, made for a page: comments and layout stay."""

import copy
import io
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from gateway.catalog import rulebook
from gateway.config import safeyaml
from gateway.config.loading import Invalid, Parsed
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.control import administration

from . import configuration

Changes = Mapping[tuple[str, ...], Any]

REMOVE = object()
APPEND = "-"  # as the last step of a path: the end of a list
# Any other step into a list is an index, as text. Remove several items from the last to the first.


def apply(caller: Caller, changes: Changes, *, based_on: int) -> int:
    """Gives the new version's number. Raises Mistake or Refusal."""
    parsed = draft(caller, changes)
    try:
        with administration.as_a("admin", caller, "config.applied"):
            return configuration.apply(
                caller.workspace, parsed, actor=caller.user_id, based_on=based_on
            )
    except Invalid as error:
        raise _mistake(error) from None


def draft(caller: Caller, changes: Changes) -> Parsed:
    """The configuration as it would be, checked and not applied. Raises Mistake."""
    source = configuration.source(caller.workspace)
    changes = {**anchored_files(caller.workspace, source), **changes}
    try:
        parsed = configuration.parse_edited(caller.workspace, amended(source, changes))
        configuration.check(caller.workspace, parsed, actor=caller.user_id)
    except Invalid as error:
        raise _mistake(error) from None
    return parsed


def amended(source: str, changes: Changes) -> str:
    meant = safeyaml.load(source)
    for path, value in changes.items():
        _set(meant, path, value)
    try:
        yaml, written = _in_the_style_of(source), io.StringIO()
        document = yaml.load(source)
        for path, value in changes.items():
            _set(document, path, value)
        yaml.dump(document, written)
        # Anchors, merges and keys that look like numbers could make one edit mean more.
        if safeyaml.load(written.getvalue()) == meant:
            return written.getvalue()
    except (YAMLError, ValueError, TypeError):
        pass
    raise Mistake("This page cannot write that change. Make it on the Configuration page.")


def _in_the_style_of(source: str) -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    _, sequence, offset = load_yaml_guess_indent(source)
    if offset is None:
        sequence, offset = 4, 2
    margins = (len(line) - len(line.lstrip()) for line in source.splitlines() if _is_key(line))
    yaml.indent(mapping=min(filter(None, margins), default=2), sequence=sequence, offset=offset)
    return yaml


def _is_key(line: str) -> bool:
    return ":" in line and line.lstrip()[0] not in "#-"


def _set(node: Any, path: tuple[str, ...], value: Any) -> None:
    step, *rest = path
    if isinstance(node, list):
        _set_item(node, path, value)
    elif rest:
        child = node.get(step)
        if child is None and value is REMOVE:
            return
        if child is None:
            child = [] if rest == [APPEND] else {}
        elif _is_shared(node, step):
            child = _plain(child)
        _set(child, tuple(rest), value)
        if child is not node.get(step):
            _add(node, step, child)
        elif value is REMOVE and len(rest) == 1 and isinstance(child, CommentedMap | CommentedSeq):
            # ruamel keeps a block's opening comment twice, and writes the holder's copy.
            node.ca.items.setdefault(step, [None] * 4)[2:] = child.ca.comment or [None, None]
    elif value is not REMOVE:
        _add(node, step, copy.deepcopy(value))
    elif step in node:
        _remove(node, step)


def _set_item(items: list[Any], path: tuple[str, ...], value: Any) -> None:
    step, *rest = path
    if step == APPEND:
        _add(items, len(items), value)
    elif not (step.isdecimal() and int(step) < len(items)):
        raise Mistake("That entry is no longer in the configuration.")
    elif rest:
        _set(items[int(step)], tuple(rest), value)
    elif value is REMOVE:
        _remove(items, int(step))
    else:
        items[int(step)] = copy.deepcopy(value)


def _remove(node: Any, key: str | int) -> None:
    """The lines after a block hang on its last value, and are about what comes next."""
    if not isinstance(node, CommentedMap | CommentedSeq) or node.fa.flow_style():
        del node[key]
        return
    keys = list(node) if isinstance(node, dict) else list(range(len(node)))
    following, position = _take_following(node, key), keys.index(key)
    del node[key]
    if not node:
        node.fa.set_flow_style()
    if following and position:
        _take_following(node, keys[position - 1])  # These were about what is removed.
        holder, last, slot = _last_value(node, keys[position - 1])
        comments = holder.ca.items.setdefault(last, [None] * 4)
        if comments[slot]:
            comments[slot].value += following.value.removeprefix("\n")
        else:
            comments[slot] = following
    elif not position:
        node.ca.comment = [following, None]


def _is_shared(node: Any, key: str) -> bool:
    if not isinstance(node, CommentedMap):
        return False
    anchor = getattr(node[key], "anchor", None)
    return bool(anchor and anchor.value) or key not in dict(node.non_merged_items())


def _plain(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _plain(value) for key, value in node.items()}
    return [_plain(value) for value in node] if isinstance(node, list) else node


def _add(node: Any, key: str | int, value: Any) -> None:
    """The lines after a block hang on its last value, and must stay after what is added."""
    fresh = isinstance(node, list) or key not in node
    following = _take_following(node) if fresh else None
    if isinstance(node, CommentedMap | CommentedSeq):
        value = _commentable(value)
        if not node:
            node.fa.set_block_style()
    if isinstance(node, list):
        node.append(value)
    else:
        node[key] = value
    if following:
        holder, last, slot = _last_value(node)
        holder.ca.items.setdefault(last, [None] * 4)[slot] = following


def _commentable(value: Any) -> Any:
    if type(value) is dict:
        return CommentedMap({key: _commentable(item) for key, item in value.items()})
    return CommentedSeq(map(_commentable, value)) if type(value) is list else value


def _last_value(node: Any, key: Any = None) -> tuple[Any, Any, int]:
    """Its holder, its key, and the slot in which ruamel keeps the comment after it.

    With `key`, the last value of that entry.
    """
    if isinstance(node, list):
        key, slot = len(node) - 1 if key is None else key, 0
    else:
        key, slot = list(dict(node.non_merged_items()) or node)[-1] if key is None else key, 2
    last = node[key]
    block = isinstance(last, CommentedMap | CommentedSeq) and last and not last.fa.flow_style()
    return _last_value(last) if block else (node, key, slot)


def _take_following(node: Any, entry: str | int | None = None) -> Any:
    if not (isinstance(node, CommentedMap | CommentedSeq) and node):
        return None
    holder, key, slot = _last_value(node, entry)
    comment = holder.ca.items.get(key, [None] * 4)[slot]
    beside, _, below = comment.value.partition("\n") if comment else ("", "", "")
    # After a `|` block, the first line too stands below the value.
    if not below or getattr(holder[key], "style", "") in ("|", ">"):
        return None
    following = copy.copy(comment)
    following.value, comment.value = f"\n{below}", f"{beside}\n"
    if not beside:
        holder.ca.items[key][slot] = None
    return following


def anchored_files(workspace: str, source: str) -> Changes:
    """A relative file name meant the folder of the applied file, which a page does not have."""
    written = safeyaml.load(source).get("targets") or {}
    return {
        ("targets", name, "openapi"): target.openapi
        for name, target in rulebook.current(workspace).document.targets.items()
        if name in written and written[name].get("openapi") != target.openapi
    }


_anchored_files = anchored_files  # its released name


def _mistake(error: Invalid) -> Mistake:
    return Mistake(" ".join(f"{problem.message.rstrip('.')}." for problem in error.problems))
