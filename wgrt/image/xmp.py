"""XMP packets: what in them is untrue of an upright picture that stands alone."""

import re
from xml.dom import minidom
from xml.parsers.expat import ExpatError

_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:\s*=\s*["']|>)\s*)([1-8])""")
# Properties that announce a video, a gain map, a depth map or more XMP elsewhere in the file.
_ANNOUNCEMENT = re.compile(
    r"(?:G?Camera:(?:MicroVideo|MotionPhoto)|G?Container:Directory|xmpNote:HasExtendedXMP"
    r"|hdrgm:|HDRGainMap:|GDepth:|GImage:|GAudio:)\w*"
)


def orientation_in(xmp: bytes) -> int:
    found = _ORIENTATION.search(xmp)
    return int(found[2]) if found else 1


def lasting_xmp(xmp: bytes, dropped: list[str]) -> bytes:
    xmp = _ORIENTATION.sub(rb"\g<1>1", xmp)
    if not _ANNOUNCEMENT.search(xmp.decode("latin-1")):
        return xmp
    try:
        document = minidom.parseString(xmp.strip(b"\0"))
        for element in document.getElementsByTagName("*"):
            for name in list(filter(_ANNOUNCEMENT.fullmatch, element.attributes.keys())):
                element.removeAttribute(name)
            if _ANNOUNCEMENT.fullmatch(element.tagName) and element.parentNode:
                element.parentNode.removeChild(element)
        return "".join(node.toxml() for node in document.childNodes).encode()
    except (ExpatError, RecursionError, ValueError, LookupError):
        dropped.append("malformed XMP data")
        return b""
