"""The Python inside a term, in which any column's name can stand."""

import ast
import keyword
import re
import threading
import unicodedata
from functools import lru_cache

PARSING = threading.RLock()
"""Held while terms are parsed or evaluated. Python 3.11's `ast.parse` can fail if two threads are
in it at once, and so can `warnings.catch_warnings`."""

QUOTED = re.compile(r"`[^`]*`|'[^']*'|\"[^\"]*\"")
_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*")
_TOKEN = re.compile(f"{QUOTED.pattern}|{_WORD.pattern}")
_STAND_IN = re.compile(r"_quoted_([0-9a-f]*)_")
_IN_EXPRESSIONS = {"and", "or", "not", "in", "is", "if", "else", "for", "lambda"}
_IN_EXPRESSIONS |= {"True", "False", "None"}


def with_stand_ins(text: str) -> str:
    """Replace each name that Python would misread by an identifier that spells out its bytes."""

    def replace(match: re.Match) -> str:
        token = match[0]
        if token[0] in "'\"" or token in _IN_EXPRESSIONS:
            return token
        name = token.strip("`")
        found = name if _is_identifier(name) else f"_quoted_{name.encode().hex()}_"
        return found if name == token else f" {found} "

    return _TOKEN.sub(replace, text)


def name_of(identifier: str) -> str:
    """Return the column that an identifier stands for."""
    return _STAND_IN.sub(lambda match: bytes.fromhex(match[1]).decode(), identifier)


def with_names(code: str) -> str:
    """Undo `with_stand_ins`, with backticks only where they are needed."""
    return _STAND_IN.sub(lambda match: quoted(name_of(match[0])), code)


def quoted(name: str) -> str:
    """Return a column's name as a formula must spell it."""
    is_word = _WORD.fullmatch(name) and name not in _IN_EXPRESSIONS
    return name if is_word or _is_identifier(name) else f"`{name}`"


@lru_cache(maxsize=1024)
def syntax(code: str) -> ast.expr:
    """Return the tree of a factor's code, with Q("name") as a name. Callers must not change it."""
    with PARSING:
        return _Unquote().visit(ast.parse(with_stand_ins(code).strip(), mode="eval").body)


def called(node: ast.AST) -> str | None:
    """Return the function that a node calls, such as "log" or "np.log"."""
    return ast.unparse(node.func) if isinstance(node, ast.Call) else None


def values_named(tree: ast.expr) -> list[ast.Name]:
    """Return the names in a tree that are not called: a column `center` leaves center() alone."""
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return [n for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in functions]


def _is_identifier(name: str) -> bool:
    # Python reads identifiers in NFKC form, in which the micro sign is another letter.
    plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return plain and not keyword.iskeyword(name)


class _Unquote(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                return ast.Name(f"_quoted_{name.encode().hex()}_", ast.Load())
        return self.generic_visit(node)
