"""From a text file's bytes to UTF-8."""

import gzip
import logging
from pathlib import Path

import chardet

from featurekiln.errors import KilnError

log = logging.getLogger(__name__)

# A table has too little prose to tell the Latin code pages apart, so only the commonest is offered.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"]


def read_utf8(path: Path) -> bytes:
    """The file's text, without the NULs that fixed-width exports pad cells with."""
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    encoding = found["encoding"] or "utf-8"
    try:
        data = data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeDecodeError:
        raise KilnError("it is not text in a known encoding. Save it as UTF-8.") from None
    if not encoding.lower().startswith("utf"):
        log.info('"%s" is read as %s. If its letters look wrong, save it as UTF-8.', path.name, encoding)
    return data.replace(b"\0", b"")
