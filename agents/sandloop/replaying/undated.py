"""Runs in a sandbox: are the files `then` and `now` the same, but for when they were made?"""

from __future__ import annotations

import gzip
import hashlib
import io
import re
import tarfile
import zipfile
from pathlib import Path

_STAMPS = re.compile(
    rb"""
    /(?:CreationDate|ModDate)\ ?\([^)]*\) | /ID\s*\[[^\]]*\]              # PDF
    | %%CreationDate:[^\n]*                                               # PostScript
    | <(dc:date|dcterms:created|dcterms:modified|meta:creation-date|xmp:\w+Date)\b[^>]*>[^<]*
    | (?<=["\#])(?:[hmp]|(?:Im_)?image|C[\da-f]+_[\da-f]+_)[\da-f]{10}\b  # matplotlib's SVG ids
    """,
    re.VERBOSE,
)
_STAMPED = (b"%PDF", b"%!PS", b"<?xml", b"<svg", b"<cp:coreProperties")


def essence(data: bytes) -> object:
    if data.startswith(b"\x1f\x8b"):
        return essence(gzip.decompress(data))
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {name: essence(archive.read(name)) for name in archive.namelist()}
    if data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            files = ((it, tar.extractfile(it) if it.isfile() else None) for it in tar)
            return {it.name: essence(file.read()) if file else it.linkname for it, file in files}
    return hashlib.sha256(_STAMPS.sub(b"", data) if data.startswith(_STAMPED) else data).digest()


if __name__ == "__main__":
    print(essence(Path("then").read_bytes()) == essence(Path("now").read_bytes()))
