import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from featurekiln.errors import KilnError
from featurekiln.steps import Formula
from featurekiln.tables.names import quoted

TABLE = pd.DataFrame(
    {
        "a": [4.0, -2.0, 0.0, nan],
        "b": [2.0, 0.0, 5.0, 1.0],
        "city": ["Oslo", "Lima", None, "Oslo"],
        "home": ["Lima", "Lima", "Oslo", "Oslo"],
        "code": ["007", "7", "V57", "7.0"],
        "start": pd.to_datetime(["2024-02-28", "2024-06-01", None, "2024-12-31"]),
        "end": pd.to_datetime(["2024-03-01 12:00"] * 4),
    }
)


def computed(expression, table=TABLE):
    return Formula(name="result", expression=expression).fit_transform(table)["result"].to_numpy()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a + b * 2 - 1", [7, -3, 9, nan]),
        ("-a ** 2 + +b", [-14, -4, 5, nan]),
        ("a // 3 + a % 3 * 1e1", [11, 9, 0, nan]),
        ("a / b", [2, nan, 0, nan]),
        ("1 / (a / b)", [0.5, nan, nan, nan]),
        ("exp(log(a))", [4, nan, nan, nan]),
        ("1 / exp(1000 * b)", [nan, 1, nan, nan]),
        ("a ** 0", [1, 1, 1, nan]),
        ("sqrt(a) + abs(a)", [6, nan, 0, nan]),
        ("sign(a)", [1, -1, 0, nan]),
        ("a > 0", [1, 0, 0, nan]),
        ("a != 0", [1, 1, 0, nan]),
        ("-1 < a <= 4", [1, 0, 1, nan]),
        ("not a", [0, 0, 1, nan]),
        ("not -a", [0, 0, 1, nan]),
        ("a and b", [1, 0, 0, nan]),
        ("a > 0 and b > 1", [1, 0, 0, 0]),
        ("is_missing(a) or a > 0", [1, 0, 0, 1]),
        ("a > 0 or b > 1", [1, 0, 1, nan]),
        ("a if b > 1 else 9", [4, 9, 0, 9]),
        ("1 if a else 2", [1, 1, 2, nan]),
        ("(b > 1) == True", [1, 0, 1, 0]),
        ("min(a, b, 1) + max(a, b)", [5, -2, 5, nan]),
        ("clip(a, -1, 1)", [1, -1, 0, nan]),
        ("coalesce(a / b, a, 7)", [2, -2, 0, 7]),
        ("round(b / 3, 2) + round(b / 3)", [1.67, 0, 3.67, 0.33]),
        ('city == "Oslo"', [1, 0, nan, 1]),
        ("'Rome' != city", [1, 1, nan, 1]),
        ("city == home", [0, 1, nan, 1]),
        ('city in ("Lima", "Rome")', [0, 1, nan, 0]),
        ('city not in ["Lima"]', [1, 0, nan, 1]),
        ("a in (4, -2)", [1, 1, 0, nan]),
        ("code == 7", [0, 1, 0, 1]),
        ('code == "007"', [1, 0, 0, 0]),
        ("end - start", [2.5, -91.5, nan, -304.5]),
        ("end - (1.5 + start - 0.5)", [1.5, -92.5, nan, -305.5]),
        ('start >= "2024-06-01"', [0, 1, nan, 1]),
        ('max(start, end) - "2024-03-01"', [0.5, 92, nan, 305]),
        ("(start if a else end) - end", [-2.5, 91.5, 0, nan]),
        ("a\n + b", [6, -2, 5, nan]),
    ],
)
def test_values(expression, expected):
    assert_allclose(computed(expression), expected)


@pytest.mark.parametrize(
    "name",
    [
        "unit price",
        "a`b",
        'say "x"',
        "价格",
        "ﬁt",
        "_0",
        "class",
        "None",
        "log",
        "in",
        "if",
        "not",
        "or",
        "True",
    ],
)
def test_any_column_can_be_named(name):
    table = pd.DataFrame({name: [1.0, 2.0], "b": [3.0, 4.0]})
    assert_allclose(computed(f"log({quoted(name)}) + {quoted(name)} * b", table), [3, np.log(2) + 8])


def test_sources_are_the_columns_named_and_nothing_else_is_read():
    step = Formula(name="x", expression='b + (city == "a") + b').fit(TABLE)
    assert step.explain()["sources"][0] == ("b", "city")
    assert list(step.schema_) == ["b", "city"]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("a +", "cannot be read"),
        ("a b", "backticks"),
        ("a ^ 2", r"powers with \*\*"),
        ("a = 2", "Compare with =="),
        ("a.real", "no meaning"),
        ("a[0]", "other than arithmetic"),
        ("(a)(b)", "other than arithmetic"),
        ("open('file')", 'no function "open"'),
        ("sqr(a)", 'Did you mean "sqrt"'),
        ("max(a)", "2 or more of a row's values"),
        ("cty == 1", 'Did you mean "city"'),
        ("city * 2", "category value where a number is needed"),
        ("start", "date value where a number is needed"),
        ("start > 5", "Write dates as"),
        ('start > "now"', "Write dates as"),
        ("a in ()", "at least one value"),
        ("1 + 2", "names no column"),
        ("", "required"),
        pytest.param("a + " * 150 + "a", "100 operations deep", id="deep"),
        pytest.param("(" * 900 + "a" + ")" * 900, "cannot be read", id="nested"),
        pytest.param("a + " * 2000 + "a", "limit is 5,000", id="long"),
    ],
)
def test_mistakes_are_explained(expression, message):
    with pytest.raises(KilnError, match=message):
        computed(expression)
