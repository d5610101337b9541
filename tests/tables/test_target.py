import numpy as np
import pandas as pd
import pytest

from featurekiln import KilnError
from featurekiln.tables.target import MAX_CLASSES, read_target
from tests.tables.samples import values


def target(labels, **options):
    return read_target(pd.Series(labels, name="class_id"), **options)


@pytest.mark.parametrize(
    ("labels", "task", "classes", "numbers"),
    [
        (["yes", "no", None], "binary", ("no", "yes"), [1, 0, None]),
        (["yes", "no", "NA", "?"], "binary", ("no", "yes"), [1, 0, None, None]),
        (["EU", "NA", "APAC"], "multiclass", ("APAC", "EU", "NA"), [1, 2, 0]),
        (["None", "Mild", "Bad"], "multiclass", ("Bad", "Mild", "None"), [2, 1, 0]),
        (["10", "9.0", "?"], "binary", (9, 10), [1, 0, None]),
        ([1.0, 0.0, np.nan], "binary", (0, 1), [1, 0, None]),
        (["TRUE", "False"], "binary", (False, True), [1, 0]),
        (["007", "7", "8"], "multiclass", ("007", "7", "8"), [0, 1, 2]),
        (["1", "2", "3+"], "multiclass", ("1", "2", "3+"), [0, 1, 2]),
        (["$1,200.50", "$3", "$4", "NA"], "regression", (), [1200.5, 3, 4, None]),
        (range(21), "regression", (), list(range(21))),
    ],
)
def test_the_task_and_classes_come_from_the_labels(labels, task, classes, numbers):
    read = target(labels)
    assert (read.task, read.classes, values(read.values)) == (task, classes, numbers)


def test_the_task_may_be_given():
    assert target([3, 10, 2], task="multiclass").classes == (2, 3, 10)
    assert target([0, 1], task="regression").task == "regression"


@pytest.mark.parametrize(("positive", "last"), [("No", "No"), ("no", "No"), (False, "No"), (True, "Yes")])
def test_the_positive_class_comes_last(positive, last):
    read = target(["Yes", "No"], positive=positive)
    assert read.classes[1] == last
    assert [read.classes[int(place)] for place in read.values] == ["Yes", "No"]


def test_rmsle_fits_the_log():
    assert target([0, 9, 99], logged=True).values == pytest.approx(np.log([1, 10, 100]))


def test_classes_as_columns():
    read = target(list("abcbcc"))
    assert read.commonest_classes(2) == ["b", "c"]
    assert read.matrix(["c", "z"]).T.tolist() == [[0, 0, 1, 0, 1, 1], [0] * 6]


def test_the_most_classes_are_accepted():
    assert len(target([f"c{n}" for n in range(MAX_CLASSES)]).classes) == MAX_CLASSES


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a", "a", None], {}, 'only one class, "a"'),
        ([None, None], {}, "no labels"),
        ([], {}, "no labels"),
        ([2, 2], {"task": "regression"}, "never varies"),
        (["1", "x"], {"task": "regression"}, '"x", which is not a number'),
        ([*map(str, range(50)), "about 3"], {}, 'mostly numbers, but also "about 3"'),
        ([-1, 2, 3], {"logged": True}, "rmsle needs values of 0 or more"),
        (list("abc"), {"task": "binary"}, "Set task=multiclass"),
        (list("abc"), {"positive": "a"}, "positive is for two classes"),
        (["late", "early"], {"positive": "lat"}, 'Did you mean "late"'),
        ([f"c{n}" for n in range(MAX_CLASSES + 1)], {}, "1,001 classes, and the limit is 1,000"),
    ],
)
def test_a_bad_target_is_named_with_the_cause(labels, options, message):
    with pytest.raises(KilnError, match=f'target "class_id": .*{message}'):
        target(labels, **options)
