"""Where the shipped settings and example are, and which folder a run belongs to."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# A wheel holds copies of the checkout's `conf` and `data/01_raw`.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]
EXAMPLE = SHIPPED / "data" / "01_raw" / "flights"
LOGGING = SHIPPED / "conf" / "logging.yml"


def project_root() -> Path:
    """The checkout from anywhere inside it, and otherwise the current folder."""
    here = Path.cwd().resolve()
    return SHIPPED if here.is_relative_to(SHIPPED) else here
