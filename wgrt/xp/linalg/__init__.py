"""The linear algebra extension of the array API standard. See docs/linalg.md."""

from wgrt.xp.linalg.norms import *  # noqa: F403
from wgrt.xp.linalg.orthogonal import *  # noqa: F403
from wgrt.xp.linalg.products import *  # noqa: F403
from wgrt.xp.linalg.spectra import *  # noqa: F403
from wgrt.xp.linalg.systems import *  # noqa: F403
from wgrt.xp.linear_algebra import *  # noqa: F403
