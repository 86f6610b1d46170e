"""Parts of a report that misbehave on demand, and the real ones with little to do."""

import faulthandler
import os
import signal
import sys
import threading
from functools import partial

import wgrt
from wgrt.report.tasks import Result, Task


def act(name, died_at):
    match name:
        case "crashes":
            print(f"the driver's last words, in {os.path.expanduser('~/cache')}", flush=True)
            os._exit(3)
        case "crashes with others" if not died_at:
            os._exit(3)
        case "loses the device":
            raise wgrt.DeviceLostError("it was reset")
        case "is refused":
            raise wgrt.ShaderError("no such type")
        case "hangs":
            # The watchdog, without the wait.
            faulthandler.dump_traceback_later(0.01, exit=True)
            threading.Event().wait()
        case "interrupts":
            os.kill(os.getppid(), signal.SIGTERM)
            threading.Event().wait()
    return Result([[name, f"ran after {len(died_at)} deaths"]])


def scripted(died_at):
    return [Task(name, partial(act, name, died_at)) for name in os.environ["TASKS"].split(",")]


def unable_to_start(died_at):
    sys.exit("no such driver")
