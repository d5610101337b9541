"""A table gives the same result however it was saved, or a message that names the cause."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from featurekiln import KilnError, read_table
from featurekiln.tables.cells import MAX_CELL_LENGTH, MAX_COLUMNS
from featurekiln.tables.names import match_names
from featurekiln.tables.read import read_cells
from featurekiln.tables.schema import to_frame
from tests.tables.samples import CLEAN, contents, trained, values

SCHEMA, EXPECTED = trained(CLEAN)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
JSON_LINES = CLEAN.to_json(orient="records", lines=True, date_format="iso", force_ascii=False)


def spelt(spell, **options):
    numbers = {name: CLEAN[name].map(spell, na_action="ignore") for name in ("unit_price", "visits")}
    return CLEAN.assign(**numbers).to_csv(index=False, **options)


def grouped(number, thousands=",", decimal="."):
    return f"{number:,}".translate({ord(","): thousands, ord("."): decimal})


TEXTS = {
    "semicolons": CLEAN.to_csv(index=False, sep=";"),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces after commas": CLEAN.to_csv(index=False, sep="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "Windows line ends": CSV.replace("\n", "\r\n"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "title": f"Sales, 2024\n\n{CSV}",
    "padded title": f"Sales,,,,,,\n,,,,,,\n{CSV}",
    "export details": f"# Exported: 2024-05-01\n# Rows: 6\n{CSV}",
    "separator line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "groups above the header": f"Who,Amounts,,When,Where,,\n{CSV}",
    "empty rows": f"{HEADER}\n\n,,,,,,\n   \n{BODY},,,,,,\n\n",
    "repeated header": f"{CSV}{HEADER}\n",
    "separator after each row": CSV.replace("\n", ",\n"),
    "separator after each row but the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "totals": f"{CSV}Total,14007.5,5061,,,,\n",
    "totals above a note": f"{CSV}Total,14007.5,5061,,,,\n,,,,,,\nSource: the till,,,,,,\n",
    "totals above many empty rows": f"{CSV}Total,14007.5,5061,,,,\n" + ",,,,,,\n" * 30,
    "totals under another word": f"{CSV}Yhteensä,14007.5,5061,,,,\n",
    "totals without a word": f"{CSV},14007.5,5061,,,,\n",
    "averages and totals": f"{CSV}Average,,843.5,,,,\nTotal,14007.5,5061,,,,\n",
    "notes below an empty row": f"{CSV},,,,,,\nSource: the till,,,,,,\nAll rights reserved,,,,,,\n",
    "header in capitals": f"{HEADER.upper()}\n{BODY}",
    "header as words": f" {HEADER.replace('_', ' ').title().replace(',', ' ,')}\n{BODY}",
    "thousands commas": spelt(grouped),
    "thousands points": spelt(lambda number: grouped(number, ".", ","), sep=";"),
    "thousands spaces": spelt(lambda number: grouped(number, "\u202f", ","), sep=";"),
    "Swiss": spelt(lambda number: grouped(number, "’")),
    "dollars": spelt(lambda number: f"${grouped(number)}" if number >= 0 else f"(${-number})"),
    "euros": spelt(lambda number: f"{grouped(number, '.', ',')} €", sep=";"),
    "day first": CLEAN.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%y"),
    "month names": CLEAN.to_csv(index=False, date_format="%B %d, %Y"),
    "accents as on macOS": CSV.replace("ü", "u\u0308"),
    "NULs": CSV.replace("late", "late\0"),
}
FILES = {name: ("t.csv", text.encode()) for name, text in TEXTS.items()}
FILES |= {name: ("t.csv", CSV.encode(name)) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")}
FILES |= {
    "gzip": ("t.CSV.gz", gzip.compress(CSV.encode())),
    "JSON Lines": ("t.jsonl", JSON_LINES.encode()),
    "JSON Lines from Windows": ("t.jsonl", f"\n{JSON_LINES}\n".replace("\n", "\r\n").encode("utf-16")),
    "JSON array": ("t.json", CLEAN.to_json(orient="records", date_format="iso", indent=2).encode()),
    "Parquet": ("t.parquet", CLEAN.to_parquet()),
    "Parquet with an index": ("t.parquet", CLEAN.set_index("city").to_parquet()),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_reads_as_clean(path):
    cells = read_cells(path)
    assert contents(trained(match_names(cells, SCHEMA))[1]) == contents(EXPECTED)
    assert contents(to_frame(cells, SCHEMA)) == contents(EXPECTED)
    assert contents(to_frame(read_table(path), SCHEMA)) == contents(EXPECTED)


def test_the_clean_table_is_typed_as_written():
    kinds = ["category", "number", "number", "date", "category", "number", "category"]
    assert [column.kind for column in SCHEMA.values()] == kinds
    assert values(EXPECTED["unit_price"]) == [1678.5, -20.25, None, 0.75, 12345, 3.5]


@pytest.mark.parametrize("way", FILES)
def test_every_way_of_saving_gives_the_same_table(way, saved):
    name, content = FILES[way]
    assert_reads_as_clean(saved(content, name))


@pytest.mark.parametrize("way", [way for way in TEXTS if not way.startswith("header")])
def test_each_row_alone_is_read_as_in_its_training_file(way, saved):
    cells = read_cells(saved(TEXTS[way]))
    schema, frame = trained(cells)
    for row in (0, 1):
        assert contents(to_frame(cells.iloc[[row]], schema)) == contents(frame.take([row]))


def far_down(cell):
    return "cell,n\n" + "Oslo,1.25\n" * 3000 + f"{cell},2\n" * 50


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [
        ("cp1250", "Łódź"),
        ("cp1250", "Wrocław"),
        ("cp1251", "Москва"),
        ("cp850", "Köln"),
        ("shift_jis", "東京"),
        ("gbk", "北京"),
    ],
)
def test_other_code_pages_are_refused_until_they_are_named(encoding, cell, saved):
    path = saved(far_down(cell).encode(encoding))
    with pytest.raises(KilnError, match="name a table's encoding"):
        read_cells(path)
    assert read_cells(f"{path}#{encoding}")["cell"].iloc[-1] == cell


@pytest.mark.parametrize("cell", ["Zürich", "café", "£12.50", "12 €", "20 °C", "it’s", "¿Qué?", "5 m³"])
def test_western_european_is_read_without_a_word(cell, saved, caplog):
    assert read_cells(saved(far_down(cell).encode("cp1252")))["cell"].iloc[-1] == cell
    assert not caplog.text


TWO_FACED = [
    ("cp1252", "Muñoz", "Muñoz"),
    ("cp1252", "Genève", "Genève"),
    ("cp1250", "Gdańsk", "Gdañsk"),
    ("cp1250", "Plzeň", "Plzeò"),
    ("cp1250", "Győr", "Gyõr"),
    ("cp1254", "Muğla", "Muðla"),
    ("cp1257", "Klaipėda", "Klaipëda"),
]


@pytest.mark.parametrize(("encoding", "cell", "western"), TWO_FACED)
def test_a_word_that_two_code_pages_spell_is_shown_until_one_is_named(encoding, cell, western, saved, caplog):
    path = saved(far_down(cell).encode(encoding))
    assert read_cells(f"{path}#{encoding}")["cell"].iloc[-1] == cell
    assert not caplog.text
    assert read_cells(path)["cell"].iloc[-1] == western
    assert f'read as Western European, so it has "{western}"' in caplog.text


@pytest.mark.parametrize(("encoding", "cell", "western"), TWO_FACED)
@pytest.mark.parametrize("rows", [[-1], range(3050)])
def test_a_level_is_the_same_whichever_file_had_the_code_page(encoding, cell, western, rows, saved):
    files = [read_cells(saved(far_down(cell).encode(name))) for name in (encoding, "utf-8")]
    for training, later in (files, files[::-1]):
        schema, _ = trained(training)
        assert to_frame(later.iloc[rows], schema)["cell"].strings()[-1] == training["cell"].iloc[-1]


def test_levels_that_differ_as_code_pages_do_stay_apart():
    cells = pd.DataFrame({"name": ["Muñoz", "Muńoz"] * 20})
    assert to_frame(cells, trained(cells)[0])["name"].strings().tolist() == cells["name"].tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_far_down_a_file(encoding, saved):
    text = "name,n\n" + "Smith,1\n" * 40_000 + "Muñoz,2\n"
    assert read_cells(saved(text.encode(encoding)))["name"].iloc[-1] == "Muñoz"


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    CLEAN[:2].to_parquet(tmp_path / "a.parquet")
    CLEAN[2:].to_parquet(tmp_path / "b.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_reads_as_clean(tmp_path)


def test_a_workbook_s_table_is_found_among_notes_and_under_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["From the till"]}).to_excel(book, sheet_name="About", index=False)
        CLEAN.to_excel(book, sheet_name="Sales", index=False, startrow=3, startcol=1)
        sheet = book.sheets["Sales"]
        sheet["B1"], sheet["C7"], sheet["B11"], sheet["D11"] = "Sales", "n/a", "Total", 5061
    assert_reads_as_clean(tmp_path / "t.xlsx")


def test_between_two_sheets_the_user_chooses(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        CLEAN[:2].to_excel(book, sheet_name="2023", index=False)
        CLEAN.to_excel(book, sheet_name="This year", index=False)
    with pytest.raises(KilnError, match='"2023", "This year" each hold a table.*"t.xlsx#2023"'):
        read_cells(tmp_path / "t.xlsx")
    with pytest.raises(KilnError, match='no sheet "This yr". Did you mean "This year"'):
        read_cells(tmp_path / "t.xlsx#This yr")
    assert_reads_as_clean(tmp_path / "t.xlsx#this year")


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("a\n1\n2\n", {"a": ["1", "2"]}),
        (",a\n0,x\n1,y\n", {"column_1": ["0", "1"], "a": ["x", "y"]}),
        ("0,1,2\n5,6,7\n", {"0": ["5"], "1": ["6"], "2": ["7"]}),
        ("a,b\nu;v;w,x;y;z\nx;y;z,u;v;w\n", {"a": ["u;v;w", "x;y;z"], "b": ["x;y;z", "u;v;w"]}),
        ("a,b\n", {"a": [], "b": []}),
        ('a,b\n1,"two\nlines"\n', {"a": ["1"], "b": ["two\nlines"]}),
        ("a,b\nx;y;z,5'3\"\n", {"a": ["x;y;z"], "b": ["5'3\""]}),
        ("firm,n\nBP,1\nShell,2\nTotal,9\n", {"firm": ["BP", "Shell", "Total"], "n": ["1", "2", "9"]}),
        ('a,b\n1,"x,y\nz"\n2,w\n', {"a": ["1", "2"], "b": ["x,y\nz", "w"]}),
        ("a,n\nann,1\n\nbob,n/a\ncy,3\n", {"a": ["ann", "bob", "cy"], "n": ["1", "n/a", "3"]}),
        ("a,n\nann,1\n\nbob,absent\ncy,3\n", {"a": ["ann", "bob", "cy"], "n": ["1", "absent", "3"]}),
        (
            "a,b,\nA,1950,2001\nB,1850,1890\n",
            {"a": ["A", "B"], "b": ["1950", "1850"], "column_3": ["2001", "1890"]},
        ),
        ("who,sales,\nland,2022,2023\nPeru,5,6\n", {"land": ["Peru"], "2022": ["5"], "2023": ["6"]}),
    ],
)
def test_odd_tables_that_are_right_stay_whole(text, table, saved):
    assert read_cells(saved(text)).to_dict("list") == table


@pytest.mark.parametrize("size", ["big", "7"])
@pytest.mark.parametrize("notes", [["late"], ["", "mean", "3.2", "max", "9"]])
def test_notes_beside_a_row_do_not_make_it_the_header(size, notes, saved):
    rows = [["name", "city", "size"], *([f"p{place}", "Oslo", size] for place in range(20))]
    lines = [row + (notes if place == 5 else [""] * len(notes)) for place, row in enumerate(rows)]
    cells = read_cells(saved("\n".join(map(",".join, lines))))
    assert cells[rows[0]].to_numpy().tolist() == rows[1:]


@pytest.mark.parametrize("last", ["g,,", "Ann Lee,,", "g,40,50", "g,21,7", "Average,9,9", ",9,"])
def test_a_last_row_that_sums_up_nothing_stays(last, saved):
    text = "name,a,b\n" + "".join(f"p{n},{n},{n}\n" for n in range(1, 7)) + last
    assert len(read_cells(saved(text))) == 7


@pytest.mark.parametrize(
    ("text", "n_rows"),
    [
        ("id,quality,rooms,price\n1,good,3,100\n2,poor,3,250\n3,average,3,175\n", 3),
        ("sector,year\n" + "Energy,2024\n" * 10 + "Media,2024\n" * 30, 40),
        ("id,a,b\n1,5,1\n2,7,1\n3,3,2\n4,3,2\n5,1,2\n15,,\n", 6),
        ("title,body,tag\nfirst one,x,y\nsecond one,x,z\n,,\nthird one,,\n", 3),
        ("name,city,\nAnn,Paris,\nBob,Rome,check\n", 2),
        ("Report,Q1,,,,\nid,a,b,c,d,e\nu,x,,,,\nv,,x,,,\nw,,,x,,\nz,,,,x,\n", 4),
        ("name,a\n" + "".join(f"p{n},{n % 3}\n" for n in range(7)) + "Average,0.86\n", 7),
        ("name,a\nx,1\ny,2\nz,4\nTotal sales,7\n,\nSource: the till,\n", 3),
    ],
)
def test_exactly_the_rows_of_data_are_kept(text, n_rows, saved):
    assert len(read_cells(saved(text))) == n_rows


@pytest.mark.parametrize("seed", range(60))
def test_clean_tables_come_back_whole(seed, saved):
    rng = np.random.default_rng(seed)
    n_rows, width = rng.choice([3, 6, 10, 40]), rng.choice([1, 2, 5, 300])
    table = pd.DataFrame(rng.poisson(rng.choice([0.2, 1, 5]), (n_rows, width))).add_prefix("count")
    table = table.assign(rating=rng.choice(["good", "average", "no rating"], n_rows), year=2024)
    table = table.iloc[:, rng.permutation(width + 2)[: rng.integers(2, width + 3)]]
    table = table.mask(rng.random(table.shape) < rng.choice([0, 0.3]))
    cells = read_cells(saved(table.to_csv(index=False)))
    assert (list(cells), len(cells)) == (list(table), len(table.dropna(how="all")))


def test_one_record_of_nested_values_is_a_row(saved):
    assert list(read_cells(saved('{"user": {"age": 3}, "tags": ["a"]}', "t.jsonl"))) == ["user.age", "tags"]


def test_what_is_left_out_is_said(saved, caplog):
    with caplog.at_level("INFO", "featurekiln"):
        read_cells(saved(f"Sales\n\n{CSV}Total,14007.5,5061,,,,\n"))
    assert 'names are taken from row 3 ("city"' in caplog.text
    assert "left out, from 'Total, 14007.5, 5061'" in caplog.text


def test_nested_records_and_long_ids(saved):
    lines = '{"id": 9007199254740993, "home": {"city": "Oslo"}, "tags": ["a", "b"]}\n{"tags": []}'
    frame = trained(read_cells(saved(lines, "t.jsonl")), id="id")[1]
    assert [values(frame[name]) for name in ("id", "home.city", "tags")] == [
        ["9007199254740993", None],
        ["Oslo", None],
        ["a, b", None],
    ]


def test_read_table_gives_each_column_its_natural_dtype(saved):
    text = "n,x,on,at,code,long\n1,1.5,TRUE,2024-01-31T10:00+01:00,007,9007199254740993\n"
    dtypes = ["int64", "float64", "bool", "datetime64[us, UTC]", "str", "str"]
    assert read_table(saved(text)).dtypes.astype(str).tolist() == dtypes


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "it is empty"),
        ("t.jsonl", "\n", "it is empty"),
        ("t.csv", "a,b,a\n1,2,3\n", 'more than one column is called "a"'),
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", 'header has 2 cells, but row 2 below it has 3: "3,4,5"'),
        ("t.csv", CSV[:-15], "header has 7 cells, but row 6"),
        ("t.csv", 'a,b\n1,x\n2,"y\n3,z\n4,w\n', 'quote before "y" is never closed'),
        ("t.csv", 'a,b\n1,x\n2,"y\n3,z\n4,5" pipe\n5,w\n', 'quote before "y" is never closed'),
        ("t.csv", 'a,b\n1,x\n"y,2\nz,3\n5" pipe,4\nw,5\n', 'quote before "y,2" is never closed'),
        ("t.csv", "a,n\nx,1\ny,2\nTotal,3\nz,5\n", "'Total, 3' sums up those above it, but more follow"),
        (
            "t.csv",
            'a,b\n0,"y\n3,z\n"\n' + "1,x\n" * 2000 + '2,"y\n3,z\n',
            'quote before "y" is never closed',
        ),
        ("t.csv", "amount\n1,5\n2,5\n3,25\n", '"1", "5" in place of names'),
        ("t.json", CLEAN.to_json(date_format="iso"), "one object that holds the whole table"),
        ("t.json", CLEAN.to_json(orient="split", date_format="iso"), "one object that holds the whole table"),
        ("t.csv", f"{HEADER}\n,USD,count,,,,\n{BODY}", '"USD", "count" above numbers, like a row of units'),
        ("t.csv", CLEAN.to_parquet(), "not text in a known encoding"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:-20], "cannot be read"),
        ("t.parquet", CSV, "cannot be read"),
        ("t.xlsx", CSV, "cannot be read"),
        ("t.zip", CSV, ".zip files are not read"),
        ("t.jsonl", '{"a": 1}\n{"a": 2,}\n', "line 2 is not JSON"),
        ("t.jsonl", "3\n", "3 is not a record"),
        ("t.csv", ",".join(f"c{n}" for n in range(MAX_COLUMNS + 1)), "10,001 columns, and the limit"),
        ("t.csv", "a,b\n1," + "x" * (MAX_CELL_LENGTH + 1), "limit of 1,000,000 characters"),
    ],
    ids=lambda value: str(value)[:20].encode("ascii", "ignore").decode(),
)
def test_a_bad_file_is_named_with_the_cause(name, content, message, saved):
    with pytest.raises(KilnError, match=f'{name}": .*{message}'):
        read_cells(saved(content, name))


def test_a_misspelt_path_gets_the_nearest_file(saved):
    with pytest.raises(KilnError, match='there is no file .* Did you mean "sales.csv"'):
        read_cells(saved(CSV, "sales.csv").with_name("sale.csv"))
