"""Runs Python under Khronos's validation layer, and fails on any message or if it did not load.

Usage: python validated.py LAYER_PREFIX ARGS...
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

# What the layer says when it starts.
GREETING = "WARNING-CreateInstance-status-message"
# naga gives workgroup and private variables an explicit layout, in most shaders.
NAGAS_OWN = "VUID-StandaloneSpirv-None-10684"
SHOWN_MESSAGES = 5


def layer_environment(prefix, log):
    settings = {
        "DEBUG_ACTION": "VK_DBG_LAYER_ACTION_LOG_MSG",
        "LOG_FILENAME": str(log),
        "REPORT_FLAGS": "error,warn,perf,info",
        "MESSAGE_ID_FILTER": NAGAS_OWN,
        "ENABLE_MESSAGE_LIMIT": "false",
        "VALIDATE_SYNC": "true",
        "SYNCVAL_SHADER_ACCESSES_HEURISTIC": "true",
        # A shader that is in the cache is not checked.
        "CHECK_SHADERS_CACHING": "false",
    }
    return {
        **os.environ,
        **{f"VK_KHRONOS_VALIDATION_{name}": value for name, value in settings.items()},
        "VK_LAYER_PATH": str(prefix / "share/vulkan/explicit_layer.d"),
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        # The layer needs a newer one than Debian 12's, which NumPy would load first.
        "LD_PRELOAD": str(prefix / "lib/libstdc++.so.6"),
        "WGRT_DEVICE": "vulkan",
    }


def run_logged(prefix, arguments):
    """Gives the exit status, and what the layer said in that process and all its children."""
    with tempfile.TemporaryDirectory() as folder:
        # pytest would swallow stdout, and each process would truncate a plain file.
        pipe, logs = Path(folder, "log"), []
        os.mkfifo(pipe)
        reader = threading.Thread(target=lambda: logs.append(pipe.read_text("utf-8", "replace")))
        reader.start()
        # Held open, so that the reader sees no end between two processes.
        with pipe.open("w"):
            command = [sys.executable, *arguments]
            status = subprocess.call(command, env=layer_environment(prefix, pipe))
        reader.join()
    return status, logs[0]


def main(prefix, *arguments):
    status, log = run_logged(Path(prefix), arguments)
    messages = [
        text.strip() for text in re.split(r"(?m)^(?=Validation \w+.*\[)", log) if text.strip()
    ]
    complaints = [text for text in messages if GREETING not in text.splitlines()[0]]
    if complaints:
        print(*complaints[:SHOWN_MESSAGES], sep="\n\n", file=sys.stderr)
        return f"validated: the layer gave {len(complaints)} messages"
    if not messages:
        return "validated: the validation layer did not load"
    print(f"validated: the layer started {len(messages)} times, and had no complaint")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
