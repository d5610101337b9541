"""From a text file's bytes to UTF-8."""

import gzip
import logging
import re
from pathlib import Path

import chardet

from featurekiln.errors import KilnError

log = logging.getLogger(__name__)

WESTERN = "cp1252"
# A table has too little prose to tell code pages apart, so any other must be named.
_ASSUMED = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", WESTERN]
# Western words have no run of accents, and no sign among their letters.
_GARBLED = re.compile(r"[^\x00-\x7f\s]{4}|[£¥³¹][a-zà-ÿ]{2}|[a-z][£¥³¹¿¾¼][a-z]|[A-Za-z][‚„†‡ˆ‰”][a-z]")
# Any letter may be another one in another Latin code page, apart from the few that they all share.
_TWO_FACED = re.compile(r"[^\W\x00-\x7fäéöóüßÄÉÖÓÜµ²³¹¼½¾]")


def read_utf8(path: Path, encoding: str | None = None) -> bytes:
    """The file's text, without the NULs that fixed-width exports pad cells with."""
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    remedy = f'save it as UTF-8, or name a table\'s encoding, as in "{path.name}#cp1250"'
    used = encoding or chardet.detect(data, include_encodings=_ASSUMED, max_bytes=len(data) or 1)["encoding"]
    try:
        text = data.decode(used or "utf-8")
    except (UnicodeError, LookupError):
        raise KilnError(
            f"it is not text in {encoding or 'a known encoding'}. If it is text, {remedy}."
        ) from None
    if not encoding and "1252" in str(used):
        if garbled := _GARBLED.search(text):
            raise KilnError(f'it is not Unicode, and as {WESTERN} it has "{garbled[0]}". Please {remedy}.')
        if letter := _TWO_FACED.search(text):
            log.warning(
                f'"{path.name}" is not Unicode and is read as Western European, so it has '
                f'"{_word_at(text, letter.start())}". If that is misspelt, {remedy}.'
            )
    return text.removeprefix("\ufeff").encode().replace(b"\0", b"")


def _word_at(text: str, place: int) -> str:
    before, after = (
        re.split(r"\W", text[max(0, place - 30) : place]),
        re.split(r"\W", text[place : place + 30]),
    )
    return before[-1] + after[0]
