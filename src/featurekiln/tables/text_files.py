"""From a text file's bytes to UTF-8."""

import gzip
import logging
from pathlib import Path

import chardet

from featurekiln.errors import KilnError

log = logging.getLogger(__name__)

# A table has too little prose to tell code pages apart: offered more, the detector takes Zürich for Chinese.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_utf8(path: Path, encoding: str | None = None) -> bytes:
    """The file's text, without the NULs that fixed-width exports pad cells with."""
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    used = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    remedy = f'save it as UTF-8, or name a table\'s encoding, as in "{path.name}#cp1250".'
    try:
        data = data.decode(used or "utf-8").removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError):
        raise KilnError(
            f"it is not text in {encoding or 'a known encoding'}. If it is text, {remedy}"
        ) from None
    if used and not encoding and not used.lower().startswith("utf") and not data.isascii():
        log.warning(f'"{path.name}" is not Unicode, and is read as Western European. If it is not, {remedy}')
    return data.replace(b"\0", b"")
