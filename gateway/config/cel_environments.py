"""CEL environments. Each extension is a library of megabytes, loaded once something uses it."""

import importlib
import re
from functools import lru_cache

from cel_expr_python import cel

from gateway import packs

from . import pack_calls

# A name that two extensions define, as `reverse` is, must stand under both.
_SIGNS = {
    "bindings": r"\bbind\b",
    "encoders": r"\bbase64\b",
    "lists": r"\b(distinct|flatten|range|reverse|slice|sort|sortBy)\b",
    "math": r"\bmath\b",
    "optional": r"[.\[{,]\s*\?|\b(optional|or|orValue|hasValue|optMap|optFlatMap)\b",
    "strings": r"\b(charAt|format|indexOf|join|lastIndexOf|lowerAscii|quote|replace|reverse"
    r"|split|substring|trim|upperAscii)\b",
}
EXTENSIONS = frozenset(_SIGNS)


def named_in(source: str) -> frozenset[str]:
    return frozenset(name for name, sign in _SIGNS.items() if re.search(sign, source))


@lru_cache(maxsize=256)
def environment(
    variables: frozenset[str],
    extensions: frozenset[str] = frozenset(),
    calls: pack_calls.Declared = frozenset(),
) -> cel.Env:
    functions = [
        cel.FunctionDecl(
            name,
            [cel.Overload(name, cel.Type.DYN, [cel.Type.DYN] * arity, impl=function)],
        )
        for name, (function, arity) in packs.functions().items()
    ]
    functions += [_namespaced(name, arities) for name, arities in calls]
    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[*map(_extension, sorted(extensions)), cel.CelExtension("packs", functions)],
    )


def _namespaced(name: str, arities: tuple[int, ...]) -> cel.FunctionDecl:
    call, dyn = pack_calls.late_bound(name), cel.Type.DYN
    overloads = [cel.Overload(f"{name}/{n}", dyn, [dyn] * n, impl=call) for n in arities]
    return cel.FunctionDecl(name, overloads)


def _extension(name: str) -> cel.CelExtensionBase:
    module = importlib.import_module(f"cel_expr_python.ext.ext_{name}")
    extension: cel.CelExtensionBase = getattr(module, f"Ext{name.title()}")()
    return extension
