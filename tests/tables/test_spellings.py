"""The values of numbers and dates, and what happens where cells can be read in two ways."""

import pandas as pd
import pytest

from featurekiln import KilnError, read_table
from featurekiln.tables.card import make_card
from featurekiln.tables.read import read_cells
from featurekiln.tables.schema import to_frame
from featurekiln.tables.stacking import stacked
from tests.tables.samples import trained, values


def read(*cells, **facts):
    return values(trained({"x": cells}, **facts)[1]["x"])


def later(training, batch):
    return values(to_frame(pd.DataFrame({"x": batch}), trained({"x": training})[0])["x"])


@pytest.fixture
def cells(tmp_path):
    def from_text(text, reader=read_cells):
        (tmp_path / "t.csv").write_text(text)
        return reader(tmp_path / "t.csv")

    return from_text


@pytest.mark.parametrize(
    ("cell", "number"),
    {
        " 12 ": 12, "+.5": 0.5, "1.5E3": 1500, "1,5e3": 1500, "0,125": 0.125, "1,234.5": 1234.5,
        "1.234,5": 1234.5, "1.234.567": 1234567, "12,34,567": 1234567, "1 234": 1234, "1,234": 1234,
        "1.234": 1.234, "−3": -3, "3-": -3, "(3.5)": -3.5, "-$4": -4, "$-4": -4, "R$ 4,5": 4.5,
        "4 EUR": 4, "12.5%": 0.125, "-50 %": -0.5, "１２": 12, "12,-": 12, "CHF 150.–": 150,
        "1.200,-- €": 1200, "-12,-": -12, " $(300.00)": -300, "($4)": -4, "(4 €)": -4, "(4) €": -4,
        "4- €": -4, " $-   ": 0, " -   € ": 0, "$   12.00": 12, "(5%)": -0.05,
    }.items(),
)  # fmt: skip
def test_numbers(cell, number):
    assert read(cell, "1") == [number, 1]


@pytest.mark.parametrize(
    "cell", ["V57", "1,2,3", "1.2.10", "12 34", "10-20", "2²", "$", "3+", "1_000", "0x1F", "10:30", "٣"]
)
def test_what_only_resembles_a_number_is_a_level(cell):
    assert read(cell, "7", "8") == [cell, "7", "8"]


def test_two_currencies_are_not_one_quantity():
    assert read("$1", "$2", "€3") == ["$1", "$2", "€3"]


@pytest.mark.parametrize("marker", ["NA", "?", " ", "n/a", "NULL", "-", "#DIV/0!", "inf", "NaN", "1e999"])
def test_markers_among_numbers_are_gaps(marker):
    assert read("1.5", marker, "2") == [1.5, None, 2]


def test_other_columns_settle_a_lone_thousands_point(cells):
    table = cells("x;y\n2.850;1,5\n992;2,5\n")
    assert values(trained(table)[1]["x"]) == [2850, 992]
    assert values(to_frame(table, trained({"x": [1.5, 2.25]})[0])["x"]) == [2850, 992]


@pytest.mark.parametrize(("text", "decimal"), [("x;y\n1,250;a\n", "comma"), ("x;y\n1.250;a\n", "point")])
def test_with_no_sign_either_way_the_card_must_say(text, decimal, cells):
    with pytest.raises(KilnError, match='column "x": "1.250" could be 1250 or .* set decimal'):
        trained(cells(text))
    schema, frame = trained(cells(text), decimal=decimal)
    assert values(frame["x"]) == values(to_frame(cells(text, read_table), schema)["x"]) == [1.25]


@pytest.mark.parametrize("reader", [read_cells, read_table])
def test_columns_that_disagree_on_the_mark_settle_nothing(reader, cells):
    table = cells("x\ty\tz\n3.091\t913,07\t68.9%\n992\t2,5\t1.5%\n", reader)
    with pytest.raises(KilnError, match='"3.091" could be 3091'):
        trained(table)
    with pytest.raises(KilnError, match='"3.091" could be 3091'):
        to_frame(table, trained({"x": [1, 5], "y": [1.5, 2], "z": [0.1, 0.7]})[0])


@pytest.mark.parametrize(("spelling", "every"), [("%y-%m-%d", "MS"), ("%y/%m/%d", "D"), ("%y.%m.%d", "D")])
def test_short_dates_that_may_start_with_the_year_are_not_guessed_at(spelling, every):
    dates = pd.date_range("2023-04-01", periods=40, freq=every).strftime(spelling).tolist()
    with pytest.raises(KilnError, match="year first or last"):
        read(*dates)
    with pytest.raises(KilnError, match="year first or last"):
        later(["2023-01-05", "2023-02-06"], dates)
    assert read(*dates, date_order="day_first")[0] == "2001-04-23 00:00:00"


@pytest.mark.parametrize(("spelling", "every"), [("%d.%m.%y", "MS"), ("%d/%m/%y", "ME"), ("%d/%m/%y", "D")])
def test_other_short_dates_end_in_the_year(spelling, every):
    dates = pd.date_range("2005-01-31", periods=250, freq=every)
    assert read(*dates.strftime(spelling)) == [str(date) for date in dates]


@pytest.mark.parametrize("copies", [1, 40])
def test_codes_of_one_length_get_back_the_zeros_that_a_spreadsheet_dropped(copies):
    assert later(["007", "042", "113"], [7, 42, 113, 9] * copies)[:4] == ["007", "042", "113", "009"]
    assert later(["007", "7", "42"], ["7", "007", "42"] * copies)[:3] == ["7", "007", "42"]


def test_a_batch_with_a_mark_that_training_never_saw_is_not_guessed_at(cells):
    schema = trained(cells("x,y\n1.25,a\n2.5,b\n"))[0]
    with pytest.raises(KilnError, match='"1,250" could be'):
        to_frame(cells("x;y\n1,250;a\n"), schema)


def test_a_list_in_another_column_does_not_move_the_decimal_point(cells):
    schema = trained(cells('x,tags\n1.25,"1,2,3"\n2.5,4\n'))[0]
    for reader in (read_cells, read_table):
        frame = to_frame(cells('x,tags\n1.234,"1,2"\n', reader), {"x": schema["x"]})
        assert values(frame["x"]) == [1.234]


def test_percent_signs_in_a_later_batch():
    assert later([0.1, 0.9], ["40%"]) == later(["10%", "90%"], [0.4]) == [0.4]
    with pytest.raises(KilnError, match="has percent signs, and had none"):
        later([10, 90], ["40%"])
    with pytest.raises(KilnError, match="had percent signs in training"):
        later(["10%", "90%"], [40])


@pytest.mark.parametrize("is_typed", [(False, False), (False, True), (True, False), (True, True)])
@pytest.mark.parametrize(
    ("training", "batch", "message"),
    [
        ("10 90", "40%", "has percent signs, and had none"),
        ("0.1 0.9", "0.5%", "has percent signs, and had none"),
        ("10% 150%", "40", "had percent signs in training"),
        ("0.5% 2%", "1.5", "had percent signs in training"),
        ("$10 $90", "€40", r"is in €, and was in \$"),
    ],
)
def test_another_unit_is_refused_with_or_without_read_table(training, batch, message, is_typed, cells):
    training, batch = (
        cells("\n".join(["x", *text.split()]), read_table if typed else read_cells)
        for text, typed in zip((training, batch), is_typed, strict=True)
    )
    with pytest.raises(KilnError, match=message):
        to_frame(batch, trained(training)[0])


def test_the_same_unit_passes(cells):
    assert later(["$10", "$90"], ["40 USD"]) == later(["$10", "$90"], [40]) == [40]
    assert later(["10%", "150%"], ["140%"]) == later(["10%", "150%"], [1.4]) == [1.4]
    scaled_by_the_user = cells("x\n40%", read_table) * 100
    assert values(to_frame(scaled_by_the_user, trained({"x": [10, 90]})[0])["x"]) == [40]


def test_percent_signs_on_only_some_cells():
    assert read("40%", "0") == [0.4, 0]
    with pytest.raises(KilnError, match='percent signs, but not in "35"'):
        read("40%", "35")


def test_a_test_table_in_another_format_does_not_hide_the_unit(cells):
    both = stacked(cells("x\n10%\n90%"), pd.DataFrame({"x": [0.4]}), make_card({}))
    with pytest.raises(KilnError, match="had percent signs in training"):
        to_frame(pd.DataFrame({"x": [40]}), trained(both)[0])


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31. 1. 2024", "31-Jan-24",
        "31JAN2024", "January 31st, 2024", "Wed, 31 Jan 2024", "20240131T000000", "2024年1月31日",
        "1/31/2024 12:00 AM", "2024-01-31T09:00:00+09:00", "2024-01-30 19:00:00 -0500",
        "2024-01-31 00:00:00 UTC", "2024-01-31T00:00:00.000000001Z", "31.01.2024, 00:00",
    ],
)  # fmt: skip
def test_dates(cell):
    assert read(cell, "NA") == read(cell, "") == ["2024-01-31 00:00:00", None]


def test_times_of_day_and_far_years():
    assert read("1/31/2024 12:30 PM", "1/31/2024 6:05:09.25 pm", "9999-12-31", "1/13/55") == [
        "2024-01-31 12:30:00",
        "2024-01-31 18:05:09.250000",
        "9999-12-31 00:00:00",
        "1955-01-13 00:00:00",
    ]


@pytest.mark.parametrize("count", [20240101, 45292, "45292,0", 1704067200, 1704067200000, 2024])
def test_numbers_that_the_card_calls_dates(count):
    assert read(count, None, dates="x") == ["2024-01-01 00:00:00", None]


def test_the_order_of_day_and_month_is_fixed_in_training(cells):
    assert read("28/01/2023", "04/07/2024")[1] == "2024-07-04 00:00:00"
    assert later(["28/01/2023"], ["04/07/2024"]) == ["2024-07-04 00:00:00"]
    assert later(["01/28/2023"], ["04/07/2024"]) == ["2024-04-07 00:00:00"]
    assert later(["28/01/2023"], ["2024-04-07"]) == ["2024-04-07 00:00:00"]
    batch = cells("x,y\n04/07/2024,1\n", read_table)
    assert values(to_frame(batch, trained({"x": ["28/01/2023"]})[0])["x"]) == ["2024-07-04 00:00:00"]


def test_the_card_or_another_column_gives_the_order():
    assert read("04/07/2024", date_order="month_first") == ["2024-04-07 00:00:00"]
    assert values(trained({"x": ["04/07/2024"], "y": ["28/01/2023"]})[1]["x"]) == ["2024-07-04 00:00:00"]


def test_one_instant_in_any_zone_is_the_same():
    utc = pd.to_datetime(["2024-01-31 23:00"], utc=True)
    tokyo = utc.tz_convert("Asia/Tokyo")
    assert later(utc, tokyo) == later(utc, tokyo.astype(str)) == ["2024-01-31 23:00:00"]


@pytest.mark.parametrize(
    ("training", "batch", "message"),
    [
        (["04/07/2024"], [], "could have the day or the month first.*date_order"),
        (["2024-01-31"], ["04/07/2024"], "could have the day or the month first"),
        (["28/01/2023", "01/28/2023"], [], 'day first in "28/01/2023" and the month first in "01/28/2023"'),
        (["28/01/2023"], ["01/28/2023"], "had the day first in training"),
        (["2024-01-31 10:00Z", "2024-01-31 10:00"], [], "mixes times that have a zone"),
        ([pd.Timestamp(0, tz="UTC"), pd.Timestamp(0)], [], "mixes times that have a zone"),
        (["2024-01-31 10:00Z"], ["2024-01-31 10:00"], "had a zone in training"),
        (["2024-01-31 10:00"], [pd.Timestamp(0, tz="UTC")], "had no zone in training"),
        (["2024-01-31"], ["2024-02-30"], 'holds "2024-02-30", which is not a date'),
        (["2024-01-31"], [12], 'holds "12", which is not a date'),
        (["1.5", "2,5"], [], "mixes decimal points and decimal commas"),
        ([1.5], ["about 2"], 'holds "about 2", which is not a number'),
        ([1.5], [pd.Timestamp(0)], "which is not a number"),
    ],
)
def test_what_cannot_be_read_surely_is_refused(training, batch, message):
    with pytest.raises(KilnError, match=f'column "x".*{message}'):
        later(training, batch)
