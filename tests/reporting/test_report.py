import re
import shutil
from io import BytesIO
from pathlib import Path

import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

from featurekiln.evaluation.findings import Finding
from featurekiln.reporting.chart import importance_chart
from featurekiln.reporting.page import report_page
from featurekiln.reporting.summary import summary
from featurekiln.reporting.wording import headline, number
from tests.evaluation.runs import STEPS, by_hand, run_on, shop_with, usual_run

MARKUP = "<script>document.title = 'ran'</script>"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FINDINGS = [
    Finding("time", "Times are in order.", command="kedro run --params time=day"),
    Finding("leak", f"{MARKUP} gives it away.", command=f"kedro run --params drop={MARKUP}"),
]


def page_of(run, findings=()):
    return report_page(run.choice, run.dataset, run.evaluation, findings)


@pytest.fixture(scope="module")
def odd_names():
    table = shop_with().replace("Oslo", "<img src=x>").assign(twice=lambda t: t["price"] * 2)
    table = table.rename(columns={"city": MARKUP, "age": "年齢 Łódź tuổi", "balance": "$x^{$ " + "long" * 40})
    selectors = [{"step": "correlation"}, {"step": "boruta", "rounds": 9, "trees": 8}]
    return run_on(table, by_hand({**STEPS, "selection": selectors}))


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_the_page_works_offline_in_a_browser_wide_and_narrow(odd_names, tmp_path):
    path, trouble = tmp_path / "report.html", []
    path.write_text(page_of(odd_names, FINDINGS), encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        for event in ("pageerror", "console", "request"):
            page.on(event, trouble.append)
        page.goto(path.as_uri())
        assert [event.url for event in trouble] == [path.as_uri()]
        assert page.title() == "Features for y"
        assert MARKUP in page.locator("main > .leak").inner_text()
        assert "<img src=x>" in page.locator("#shap").inner_text()
        assert "best shuffled copy" in page.locator("#selection").inner_text()
        assert "r = 1.000" in page.locator("#selection").inner_text()
        for width in (1400, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
        page.fill("#search", "LOG(price")
        assert page.locator(".entry:visible b").all_inner_texts() == ["revenue"]
        page.select_option("#status", "dropped")
        assert page.locator(".entry:visible").count() == 0


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_the_page_has_its_sections_in_order(task, model):
    page = page_of(usual_run(task, model))
    threshold = ["threshold"] if task == "binary" else []
    expected = ["gain", "audit", "stages", "importance", "shap", *threshold, "selection", "dictionary"]
    assert re.findall(r'<section id="(\w+)"', page) == expected
    assert not re.search(r"\b(nan|None)\b", page)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_tiny_run_on_raw_columns_says_both(task):
    run = run_on(shop_with(task, 12), by_hand())
    for text in (page_of(run), summary(run.evaluation, [], Path("data"), "next")):
        assert "The raw columns were kept" in text
        assert "too few rows or groups" in text


def test_the_summary_starts_with_leaks_and_ends_with_the_next_command():
    text = summary(
        usual_run("binary", "linear").evaluation, FINDINGS, Path("out"), "kedro run --pipelines predict"
    )
    order = ["LEAK: <script>", "cut log loss", "time=day", "revenue", "report.html", "--pipelines predict"]
    places = [text.index(part) for part in order]
    assert places[0] == 0
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("metric", "interval", "expected"),
    [
        ("rmse", [-3, -1], "The features cut RMSE by 5.0%"),
        ("rmse", [-3, 1], "The features cut RMSE by 5.0%, which could be chance"),
        ("rmse", [1, 3], "The features raise RMSE by 5.0%, which is a loss"),
        ("auc", [1, 3], "The features raise AUC by 5.0%"),
    ],
)
def test_the_headline_claims_no_more_than_the_interval(metric, interval, expected):
    facts = {"metric": metric, "higher_is_better": metric == "auc", "variant": "selected", "lift": 0.05}
    assert headline(facts | {"interval": interval, "difference": sum(interval) / 2}) == expected


def test_numbers_are_short():
    values = [0.123456, 123456.7, -2.5, 1e-9, 0, None]
    assert [number(value) for value in values] == ["0.1235", "123,457", "-2.500", "1.000e-09", "0", "n/a"]


def test_the_chart_draws_any_name_without_a_warning(odd_names, caplog):
    importance = odd_names.evaluation.importance
    names = ["年齢", "$x^{$", "\U00013000", "long" * 40]
    picture = importance_chart(importance[importance["by"] == "feature"].iloc[[0] * 4].assign(name=names))
    assert imread(BytesIO(picture)).std() > 0.1
    assert not caplog.records


def test_columns_that_predict_as_the_raw_ones_do_are_not_called_a_gain():
    metrics = {"difference": 0, "interval": [0, 0], "variant": "selected", "metric": "auc", "lift": 0}
    assert headline(metrics) == "The features add nothing"
