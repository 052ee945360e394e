"""A Word file, rewritten without what mammoth would pass over or fail on."""

import io
from xml.etree import ElementTree
from zipfile import ZipFile

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_PARTS = [f"word/{it}.xml" for it in ("document", "footnotes", "endnotes", "styles")]
_NOTATION = {
    "num": "({})/",
    "den": "({})",
    "sup": "^({})",
    "sub": "_({})",
    "lim": "_({})",
    "deg": "[{}]",
    "rad": "√({})",
    "d": "({})",
    "mr": "[{}]",
}
_LISTS = ("d", "mr", "eqArr")


def mended(data: bytes) -> io.BytesIO:
    with ZipFile(io.BytesIO(data)) as given, ZipFile(copy := io.BytesIO(), "w") as made:
        for name in given.namelist():
            part = b"" if name.startswith("word/media/") else given.read(name)
            made.writestr(name, _mended_part(part) if name in _PARTS else part)
    return copy


def _mended_part(part: bytes) -> bytes:
    root = ElementTree.fromstring(part)
    for style in root.iter(f"{_W}style"):  # Both attributes are optional.
        style.attrib = {f"{_W}type": "paragraph", f"{_W}styleId": "", **style.attrib}
    for struck in root.iter(f"{_W}dstrike"):
        struck.tag = f"{_W}strike"
    for formula in [*root.iter(f"{_M}oMathPara"), *root.iter(f"{_M}oMath")]:
        text = _in_a_line(formula)
        formula.clear()
        formula.tag = f"{_W}r"
        ElementTree.SubElement(formula, f"{_W}t").text = text
    return bytes(ElementTree.tostring(root))


def _in_a_line(math: ElementTree.Element) -> str:
    kind = math.tag.removeprefix(_M)
    if kind == "t":
        return math.text or ""
    text = (", " if kind in _LISTS else "").join(filter(None, map(_in_a_line, math)))
    if kind == "nary":
        sign = math.find(f"{_M}naryPr/{_M}chr")
        return ("∫" if sign is None else sign.get(f"{_M}val", "")) + text
    if kind == "d" and (ends := math.find(f"{_M}dPr")) is not None:
        marks = {it.tag.removeprefix(_M): it.get(f"{_M}val") for it in ends}
        return f"{marks.get('begChr', '(')}{text}{marks.get('endChr', ')')}"
    return text and _NOTATION.get(kind, "{}").format(text)
