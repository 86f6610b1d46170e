"""Records a release's surface and pickles. In a checkout of the release, run:

    PYTHONPATH=.:tests python -m released.record

It adds a folder named after the version. Those of earlier releases stay, and never change.
"""

import json
import pickle
from pathlib import Path

import wgrt
from released import specimens, surface


def main():
    folder = Path(__file__).with_name(wgrt.__version__)
    folder.mkdir()
    described = surface.describe(Path("demos").resolve())
    lines = (f"{json.dumps(name)}: {json.dumps(described[name])}" for name in sorted(described))
    (folder / "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    for name, specimen in specimens.make().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(specimen))


if __name__ == "__main__":
    main()
