import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from featurekiln.errors import KilnError
from featurekiln.steps import TextScore, TextStats, Tfidf
from tests.sample import WORDS, labels, shop

BAYES = [
    "this is the bayes document",
    "this is the second second document",
    "and the third one",
    "is this the document",
]


def texts(cells):
    return pd.DataFrame({"t": list(cells)})


def tfidf(cells, **options):
    return Tfidf(columns="t", **options).fit_transform(texts(cells)).drop(columns="t")


def test_text_stats():
    stats = ["length", "words", "capitals", "exclamations", "word_length", "questions", "digits"]
    made = TextStats(columns="t", stats=stats).fit_transform(
        texts(["So  GOOD!! 10?", "Łódź É2！", None, " "])
    )
    expected = [[14, 3, 5, 2, 11 / 3, 1, 2], [8, 2, 2, 1, 3.5, 0, 1], [np.nan] * 7, [np.nan] * 7]
    assert_allclose(made.drop(columns="t"), expected)


def test_published_values_of_the_sklearn_weighting():
    made = tfidf(BAYES).rename(columns=lambda name: name.removeprefix("t_tfidf_"))
    assert made.shape[1] == 9
    first = made.loc[0, ["bayes", "document", "is", "this", "the"]]
    assert_allclose(first, [0.63314609, 0.40412895, 0.40412895, 0.40412895, 0.33040189], atol=1e-8)
    assert made.loc[1, "second"] == pytest.approx(0.85322574)


def test_published_values_of_the_textbook_weighting():
    documents = ["common " * 20 + "rare " * 5 + "filler " * 975, "common rare", *["common"] * 8]
    made = tfidf(documents, weighting="textbook", terms=["common", "rare"])
    assert_allclose(made.iloc[0], [-8.28e-4, 2.61e-3], rtol=2e-3)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"ngrams": (1, 3), "min_rows": 2}, {"ngram_range": (1, 3), "min_df": 2}),
        ({"ngrams": (2, 2), "stop_words": "english"}, {"ngram_range": (2, 2), "stop_words": "english"}),
        (
            {"stop_words": ["Good"], "token_pattern": "[a-o]+"},
            {"stop_words": ["good"], "token_pattern": "[a-o]+"},
        ),
        ({"analyzer": "char", "ngrams": (2, 6)}, {"analyzer": "char_wb", "ngram_range": (2, 6)}),
        ({"analyzer": "char", "ngrams": (6, 6)}, {"analyzer": "char_wb", "ngram_range": (6, 6)}),
    ],
)
def test_tfidf_matches_scikit_learn(ours, theirs):
    train = [*shop(40)["review"], "Good price", "Good price", "质量很好 a", None]
    new = ["good GOOD price, unheard of", "质量很好", None, *train[:5]]
    step = Tfidf(columns="t", max_terms=1000, **ours).fit(texts(train))
    library = TfidfVectorizer(**theirs).fit(pd.Series(train).fillna(""))
    expected = library.transform(pd.Series(new).fillna("")).toarray()
    for size in (1, len(new)):
        assert_allclose(step.transform(texts(new[:size])).drop(columns="t"), expected[:size])


def test_the_most_used_terms_are_kept_and_ties_fall_by_name():
    assert list(tfidf(["zz yy", "zz yy", "bb aa cc"], max_terms=3)) == [
        f"t_tfidf_{t}" for t in ("aa", "yy", "zz")
    ]


def test_svd_of_distinct_texts_equals_svd_of_all_rows():
    titles = shop()["title"]
    weights = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(titles).toarray()
    left, strengths, _ = np.linalg.svd(weights, full_matrices=False)
    made = tfidf(titles, analyzer="char", components=8).to_numpy()
    assert_allclose(np.abs(made[:, :6]), np.abs(left * strengths)[:, :6], atol=1e-8)
    assert not made[:, 6:].any()


def test_a_misspelt_level_lands_near_its_own_kind():
    step = Tfidf(columns="t", analyzer="char", components=4).fit(texts(shop()["title"]))
    typo, *others = step.transform(texts(["Ofice Manger", "Office Manager", "Nurse"])).iloc[:, 1:].to_numpy()
    assert typo @ others[0] > 0.5 > typo @ others[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ngrams": (3, 2)}, "shortest and the longest"),
        ({"token_pattern": "("}, "not a regular expression"),
        ({"token_pattern": "(a)(b)"}, "capturing groups"),
        ({"terms": ["is", "is"]}, "twice"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(KilnError, match=message):
        tfidf(BAYES, **options)


def test_a_numeric_score_is_ridge_on_every_row():
    table = shop()
    y = labels(table, "regression")
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True, min_df=2)
    weights = words.fit_transform(table["title"]).toarray()
    made = TextScore(columns="title", penalty=20).fit(table, y).transform(table)
    assert_allclose(made["title_word_score"], Ridge(20).fit(weights, y).predict(weights), atol=1e-3)


def test_the_score_reads_word_pairs_across_columns():
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 400)) < 0.7
    table = pd.DataFrame(
        {
            "a": np.where(first, "good not bad ", "bad not good ") + rng.choice(WORDS[4:], 400),
            "b": np.where(second, "grade I", "grade V"),
        }
    )
    step = TextScore(columns=["a", "b"])
    assert roc_auc_score(first & second, step.fit_transform(table, first & second)["a_b_word_score"]) == 1
    new = pd.DataFrame({"a": [None, None, "unheard"], "b": [None, "grade I", None]})
    assert step.transform(new)["a_b_word_score"].isna().tolist() == [True, False, False]


def test_each_class_gets_its_own_score():
    y = pd.Series(["red", "green", "blue"] * 30)
    table = texts(y + "ish coat " + y.index.astype(str))
    made = TextScore(columns="t", analyzer="char").fit_transform(table, y).drop(columns="t")
    assert made.idxmax(axis=1).tolist() == ("t_char_score_" + y).tolist()


def test_training_scores_do_not_remember_their_own_label():
    rng = np.random.default_rng(0)
    table = texts(" ".join(row) for row in rng.integers(0, 1500, (600, 10)).astype(str))
    y, step = rng.integers(0, 2, 600), TextScore(columns="t")
    assert abs(roc_auc_score(y, step.fit_transform(table, y)["t_word_score"]) - 0.5) < 0.08
    assert roc_auc_score(y, step.transform(table)["t_word_score"]) > 0.9


@pytest.mark.parametrize("step", [Tfidf(columns="t", components=2), TextScore(columns="t")])
@pytest.mark.parametrize("cells", [[None] * 6, list("abcdef")], ids=["all missing", "no shared term"])
def test_texts_with_nothing_to_learn_give_a_constant(step, cells):
    fitted = clone(step)
    fitted.fit_transform(texts(cells), [0, 1] * 3)
    assert (fitted.transform(texts(["a", "new words"])).drop(columns="t") == 0).all(axis=None)
