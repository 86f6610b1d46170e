"""The process that runs a part's tasks, and that a driver may crash or hang.

Its log has one line of JSON with the tasks' names, and then one with each result. That is a file
because drivers write to the standard streams, and because it outlives the process.
"""

import faulthandler
import json
import pkgutil
import signal
import sys
from typing import NamedTuple

from wgrt.errors import DeviceLostError, Error
from wgrt.report.tasks import Result, Task


class Orders(NamedTuple):
    tasks: str
    log: str
    first: int
    died_at: list[str]
    hang_seconds: float


def _result_of(task: Task) -> Result:
    try:
        return task.run()
    except DeviceLostError:
        # The later tasks are better off in a new process.
        raise
    except Error as error:
        return Result(failures=[f"{task.name}: {type(error).__name__}: {error}"])


def main(orders: Orders) -> None:
    # Ctrl-C reaches the supervisor too, which accounts for it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    faulthandler.enable()
    with open(orders.log, "a", encoding="utf-8") as log:
        # This watchdog needs no GIL, and prints every thread's stack as it ends the process.
        faulthandler.dump_traceback_later(orders.hang_seconds, exit=True)
        tasks: list[Task] = pkgutil.resolve_name(orders.tasks)(orders.died_at)
        print(json.dumps([task.name for task in tasks]), file=log, flush=True)
        for task in tasks[orders.first :]:
            faulthandler.dump_traceback_later(orders.hang_seconds, exit=True)
            print(json.dumps(_result_of(task)), file=log, flush=True)


if __name__ == "__main__":
    main(Orders(*json.loads(sys.argv[1])))
