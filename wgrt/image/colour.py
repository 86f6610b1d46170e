"""Whether what a file says of its colours is only sRGB, which viewers assume anyway."""

from collections.abc import Mapping

import numpy as np

_SRGB_CODE_POINTS = bytes([1, 13, 0, 1])
_SRGB_VALUES = {
    b"gAMA": [45455],
    b"cHRM": [31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000],
}


def states_srgb(colour_chunks: Mapping[bytes, bytes]) -> bool:
    """Whether PNG's colour chunks say nothing else."""
    if b"cICP" in colour_chunks:
        return colour_chunks[b"cICP"] == _SRGB_CODE_POINTS
    return b"sRGB" in colour_chunks or all(
        len(body) == 4 * len(_SRGB_VALUES[kind])
        and np.allclose(np.frombuffer(body, ">u4"), _SRGB_VALUES[kind], rtol=0.01)
        for kind, body in colour_chunks.items()
    )


def is_srgb_profile(profile: bytes) -> bool:
    """Whether an ICC profile calls itself sRGB."""
    tag_count = int.from_bytes(profile[128:132])
    for entry in range(132, min(132 + 12 * tag_count, len(profile)), 12):
        if profile[entry : entry + 4] == b"desc":
            start = int.from_bytes(profile[entry + 4 : entry + 8])
            size = int.from_bytes(profile[entry + 8 : entry + 12])
            # Version 2 describes itself in ASCII, version 4 in UTF-16.
            description = profile[start : start + size].replace(b"\0", b"").lower()
            return b"srgb" in description and b"linear" not in description
    return False
