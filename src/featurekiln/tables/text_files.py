"""From a text file's bytes to UTF-8."""

import gzip
import io
import re
from itertools import islice
from pathlib import Path

import chardet

from featurekiln.errors import KilnError

_WESTERN = "Windows-1252"
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = [*(f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))), "gb18030", "big5hkscs"]
_NEAR_TIE = 0.75  # a few accents fit several code pages about equally, and then the commonest is meant
_SAMPLE_LINES = 5000


def read_utf8(path: Path, encoding: str | None = None) -> bytes:
    """The file's text, without the NULs that fixed-width exports pad cells with."""
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    used = encoding or _encoding(data)
    try:
        text = data.decode(used)
        # A table has too little prose for any other guess to be trusted.
        is_sure = encoding or used.lower().startswith("utf") or text == data.decode(_WESTERN, "replace")
    except (UnicodeError, LookupError):
        cause = f"it is not text in {encoding or 'a known encoding'}"
        raise KilnError(f"{cause}. If it is text, {_remedy(path, 'cp1250')}.") from None
    if not is_sure:
        raise KilnError(
            f"it is not Unicode, and looks like {used}. To settle that, {_remedy(path, used)}, "
            f'or "{path.name}#{_WESTERN}" for Western European.'
        )
    return text.removeprefix("\ufeff").encode().replace(b"\0", b"")


def _remedy(path: Path, example: str) -> str:
    return f'save it as UTF-8, or name a table\'s encoding, as in "{path.name}#{example}"'


def _encoding(data: bytes) -> str:
    sample = data if b"\0" in data else _telling_words(data)  # UTF-16 cannot be cut at single bytes
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_UNICODE + _CODE_PAGES)
    best = guesses[0]["encoding"] or "utf-8"
    least = _NEAR_TIE * guesses[0]["confidence"]
    near = [guess["encoding"] for guess in guesses if guess["confidence"] >= least]
    return _WESTERN if _WESTERN in near and not best.lower().startswith("utf") else best


def _telling_words(data: bytes) -> bytes:
    """The different words beyond ASCII. In a whole table, numbers and repeats would drown them."""
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), _SAMPLE_LINES)
    words = dict.fromkeys(re.split(rb"[\x00-\x3f]+", b"".join(lines)))  # at spaces, digits and punctuation
    return b" ".join(word for word in words if not word.isascii())
