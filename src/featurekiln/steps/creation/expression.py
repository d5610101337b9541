"""Reading a formula. Python's parser gives the tree; only listed operations are built from it."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

import numpy as np

from featurekiln.errors import KilnError, suggestion
from featurekiln.steps.creation import operations as ops
from featurekiln.tables.frame import Column, Frame
from featurekiln.tables.keys import key_text

MAX_LENGTH = 5000
MAX_DEPTH = 100

Compute = Callable[[Frame], Column]

_TOKEN = re.compile(
    r"""`(?P<column>(?:[^`]|``)*)`
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
      | (?P<word>\w+)
      | (?P<sign>\*\*|//|[<>=!]=|[-+*/%<>()\[\],])
      | (?P<stray>\S)""",
    re.VERBOSE,
)
_INFIX_WORDS = {"and", "or", "if", "else", "in", "not"}
_STRAY_ADVICE = {
    "^": "Write powers with **.",
    "=": "Compare with ==.",
    "&": "Write `and`.",
    "|": "Write `or`.",
    **dict.fromkeys("\"'`", "Close the quotes."),
}
_BACKTICKS = "Put a column's name in `backticks` if it has spaces or signs."

_ARITHMETIC: dict[type, ops.Operation] = {
    ast.Add: ops.add,
    ast.Sub: ops.subtract,
    ast.Mult: ops.numeric(np.multiply),
    ast.Div: ops.numeric(np.divide),
    ast.FloorDiv: ops.numeric(np.floor_divide),
    ast.Mod: ops.numeric(np.mod),
    ast.Pow: ops.numeric(ops.power),
    ast.USub: ops.numeric(np.negative),
    ast.UAdd: ops.number,
    ast.Not: ops.negate,
    ast.And: ops.both,
    ast.Or: ops.either,
}
_COMPARISONS: dict[type, ops.Operation] = {
    ast.Eq: ops.equal,
    ast.NotEq: ops.comparison(np.not_equal),
    ast.Lt: ops.comparison(np.less),
    ast.LtE: ops.comparison(np.less_equal),
    ast.Gt: ops.comparison(np.greater),
    ast.GtE: ops.comparison(np.greater_equal),
}


@dataclass(frozen=True)
class Expression:
    columns: tuple[str, ...]
    compute: Compute


@lru_cache(maxsize=8192)
def parse(text: str) -> Expression:
    if len(text) > MAX_LENGTH:
        raise KilnError(f"it has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. Split it in two.")
    reader = _Reader(text)
    try:
        tree = ast.parse(reader.source, mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        raise KilnError(f"it cannot be read. Check its brackets and operators. {_BACKTICKS}") from None
    return Expression(tuple(reader.columns), reader.build(tree.body, 0))


class _Reader:
    """Columns and constants become placeholders, so Python's rules for names and strings never apply."""

    def __init__(self, text: str) -> None:
        self.columns: dict[str, None] = {}
        self._leaves: dict[str, Compute] = {}
        tokens = list(_TOKEN.finditer(text))
        parts = [""]
        for token, following in zip(tokens, [*(token[0] for token in tokens[1:]), ""], strict=False):
            parts.append(self._spelled(token, parts[-1], following))
        self.source = " ".join(parts).strip()

    def _spelled(self, token: re.Match[str], previous: str, following: str) -> str:
        text = token[0]
        match token.lastgroup:
            case "column":
                return self._column(token["column"].replace("``", "`"))
            case "text":
                levels = np.array([key_text(text[1:-1])], dtype=object)
                return self._constant(ops.Quoted(np.zeros(1, np.int32), levels, "text"))
            case "number":
                return self._number(float(text.replace("_", "")))
            case "word":
                return self._word(text, previous, following)
            case "stray":
                raise KilnError(f'"{text}" has no meaning here. {_STRAY_ADVICE.get(text, _BACKTICKS)}')
        return text

    def _word(self, word: str, previous: str, following: str) -> str:
        """Its place tells an operator or a function from a column of the same name."""
        if word in _INFIX_WORDS and (previous in self._leaves or previous in (")", "]")):
            return word
        if (previous, word) == ("not", "in") and following in ("(", "["):
            return word
        if word == "not":
            return word
        if following == "(":
            if word not in ops.FUNCTIONS:
                raise KilnError(f'there is no function "{word}". {suggestion(word, ops.FUNCTIONS)}')
            return word
        return self._number(float(word == "True")) if word in ("True", "False") else self._column(word)

    def _column(self, name: str) -> str:
        self.columns[name] = None
        return self._leaf(itemgetter(name))

    def _number(self, value: float) -> str:
        return self._constant(np.array([value if np.isfinite(value) else np.nan]))

    def _constant(self, value: Column) -> str:
        return self._leaf(lambda frame: value)

    def _leaf(self, compute: Compute) -> str:
        placeholder = f"_{len(self._leaves)}"
        self._leaves[placeholder] = compute
        return placeholder

    def build(self, node: ast.expr, depth: int) -> Compute:
        if depth > MAX_DEPTH:
            raise KilnError(f"it is more than {MAX_DEPTH} operations deep. Split it in two.")
        if isinstance(node, ast.Name):
            return self._leaves[node.id]
        operation, parts = _operation(node)
        return _applied(operation, [self.build(part, depth + 1) for part in parts])


def _operation(node: ast.expr) -> tuple[ops.Operation, Sequence[ast.expr]]:
    match node:
        case ast.BinOp(left, operator, right):
            return _ARITHMETIC[type(operator)], [left, right]
        case ast.UnaryOp(unary, operand):
            return _ARITHMETIC[type(unary)], [operand]
        case ast.BoolOp(logical, values):
            return _ARITHMETIC[type(logical)], values
        case ast.IfExp(test, if_true, if_false):
            return ops.choose, [test, if_true, if_false]
        case ast.Call(ast.Name(name), arguments, []) if name in ops.FUNCTIONS:
            return _function(name, len(arguments)), arguments
        case ast.Compare():
            return _comparison(node)
    raise KilnError(f"it holds something other than arithmetic, conditions and functions. {_BACKTICKS}")


def _comparison(node: ast.Compare) -> tuple[ops.Operation, Sequence[ast.expr]]:
    sides = [node.left, *node.comparators]
    if len(node.ops) > 1:
        if not all(type(operator) in _COMPARISONS for operator in node.ops):
            raise KilnError("it chains `in` with another comparison. Join them with `and`.")
        tests = [_COMPARISONS[type(operator)] for operator in node.ops]
        return lambda *values: ops.both(*(test(*values[at : at + 2]) for at, test in enumerate(tests))), sides
    if type(node.ops[0]) in _COMPARISONS:
        return _COMPARISONS[type(node.ops[0])], sides
    options = sides[1].elts if isinstance(sides[1], ast.Tuple | ast.List) else sides[1:]
    if not options:
        raise KilnError('`in` needs at least one value, as in `size in ("S", "M")`.')
    if isinstance(node.ops[0], ast.In):
        return ops.among, [node.left, *options]
    return lambda *values: ops.negate(ops.among(*values)), [node.left, *options]


def _function(name: str, given: int) -> ops.Operation:
    operation, fewest, most = ops.FUNCTIONS[name]
    if not fewest <= given <= most:
        wanted = str(fewest) if fewest == most else f"{fewest} or {'more' if most == np.inf else most}"
        raise KilnError(
            f"{name} takes {wanted} of a row's values, not {given}. For statistics over rows, aggregate."
        )
    return operation


def _applied(operation: ops.Operation, parts: list[Compute]) -> Compute:
    if len(parts) == 2:
        left, right = parts
        return lambda frame: operation(left(frame), right(frame))
    return lambda frame: operation(*[part(frame) for part in parts])
