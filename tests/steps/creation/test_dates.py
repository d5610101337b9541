import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from featurekiln.errors import KilnError
from featurekiln.steps import Cycles, DateParts, Elapsed


def dates(*cells):
    return pd.DataFrame({"at": pd.to_datetime(list(cells), format="ISO8601")})


@pytest.mark.parametrize("spacing", ["421min", "9001min"], ids=["days repeat", "days differ"])
def test_parts_match_pandas(spacing):
    moments = pd.Series(pd.date_range("1967-12-20", periods=6000, freq=spacing))
    moments = moments.mask(moments.index % 50 == 0)
    at = moments.dt
    expected = {
        "year": at.year,
        "quarter": at.quarter,
        "month": at.month,
        "week": at.isocalendar().week,
        "day": at.day,
        "day_of_year": at.day_of_year,
        "weekday": at.day_of_week,
        "hour": at.hour,
        "minute_of_day": at.hour * 60 + at.minute,
        "weekend": at.day_of_week >= 5,
        "month_start": at.is_month_start,
        "month_end": at.is_month_end,
    }
    made = DateParts(parts=list(expected)).fit_transform(moments.to_frame("at"))
    for part, values in expected.items():
        assert_array_equal(made[f"at_{part}"], values.astype(float).mask(moments.isna()), part)


def test_one_instant_has_the_same_parts_in_any_zone():
    utc = dates("2024-03-31 20:00Z", "2024-04-01 03:00Z")
    step = DateParts(parts=["month", "hour"]).fit(utc)
    made = step.transform(utc.assign(at=utc["at"].dt.tz_convert("Asia/Tokyo")))
    assert made[["at_month", "at_hour"]].to_numpy().tolist() == [[3, 20], [4, 3]]


@pytest.mark.parametrize(
    ("period", "moment", "share"),
    [
        ("day", "2024-01-01 23:00", 23 / 24),
        ("week", "2024-01-07 12:00", 6.5 / 7),
        ("month", "2024-02-29", 28 / 29),
        ("month", "2023-02-08", 7 / 28),
        ("year", "2024-12-31", 365 / 366),
        ("year", "1969-02-01 12:00", 31.5 / 365),
    ],
)
def test_cycles_have_their_true_period(period, moment, share):
    made = Cycles(periods=period).fit_transform(dates(moment, None)).iloc[:, 1:]
    assert_allclose(made, [[np.sin(2 * np.pi * share), np.cos(2 * np.pi * share)], [np.nan] * 2], atol=1e-12)


def test_hour_23_is_as_near_to_0_as_hour_1_is():
    made = Cycles(columns="hour", period=24).fit_transform(pd.DataFrame({"hour": [0, 1, 23]}))
    points = made[["hour_sin", "hour_cos"]].to_numpy()
    assert_allclose(np.linalg.norm(points[1:] - points[0], axis=1), 2 * np.sin(np.pi / 24))


def test_a_period_must_suit_its_column():
    table = dates("2024-01-01").assign(hour=3)
    with pytest.raises(KilnError, match="Give their `period`"):
        Cycles(columns="hour").fit(table)
    with pytest.raises(KilnError, match="Give `periods`"):
        Cycles(columns="at", period=24).fit(table)


def test_elapsed_counts_from_the_first_training_date():
    step = Elapsed().fit(dates("2024-01-10", None, "2024-01-05"))
    made = step.transform(dates("2024-01-04 12:00", "2124-01-05", None))
    assert list(made) == ["at_days"]
    assert_array_equal(made["at_days"], [-0.5, 36524, np.nan])
