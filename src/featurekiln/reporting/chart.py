"""The importance chart: the one picture that is drawn outside the browser, for MLflow and kedro-viz."""

from __future__ import annotations

from io import BytesIO
from warnings import catch_warnings, filterwarnings

import pandas as pd

from featurekiln.evaluation.importance import TOP, ranked
from featurekiln.reporting.wording import shortened

_FONT = "DejaVu Sans"  # comes with matplotlib
_COLOUR = "#c2571a"


def importance_chart(importance: pd.DataFrame) -> bytes:
    """A PNG file of the top features."""
    # Imported here, so that commands which draw nothing do not wait for it.
    from matplotlib.figure import Figure

    top = ranked(importance)[:TOP]
    names = [shortened(name, 44) for name in top["name"]]
    figure = Figure(figsize=(8, 1 + 0.3 * len(top)), layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(top)), top["shap"], color=_COLOUR, height=0.65)
    axes.set_yticks(range(len(top)), names, parse_math=False, family=_fonts_for("".join(names)))
    axes.invert_yaxis()
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel("Mean size of the SHAP value, on test rows")
    picture = BytesIO()
    with catch_warnings():
        # A script that no installed font has is drawn as boxes; the report and the CSV file have the names.
        filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def _fonts_for(text: str) -> list[str]:
    """The usual font, then installed ones for the letters that it lacks."""
    from matplotlib import font_manager

    regular = [
        font for font in font_manager.fontManager.ttflist if font.weight == 400 and font.style == "normal"
    ]
    families, lacking = [], set(map(ord, text))
    for font in sorted(regular, key=lambda font: (font.name != _FONT, "Last Resort" in font.name, font.name)):
        if not lacking:
            break
        if covered := lacking & font_manager.get_font(font.fname).get_charmap().keys():
            families.append(font.name)
            lacking -= covered
    return families or [_FONT]
