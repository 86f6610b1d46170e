"""Time each kernel's variants on this adapter, and keep the fastest."""

import argparse
import sys

import wgrt
from wgrt.tuning import Tuner


def run(options: argparse.Namespace) -> int:
    print(wgrt.device().adapter)
    tuner, status = Tuner(wgrt.device()), 0
    for trial in tuner.trials():
        times = ", ".join(f"{name} {seconds * 1e3:.3g}" for name, seconds in trial.seconds.items())
        print(f"{trial.workload}\n    {trial.family}: {trial.winner}  (ms: {times})", flush=True)
        if trial.wrong:
            print(f"    {', '.join(trial.wrong)} gave another result; run `wgrt selftest`")
            status = 1
    path = tuner.keep()
    if path is None:
        print("wgrt: the winners could not be stored; set WGRT_CACHE_DIR", file=sys.stderr)
        return 1
    print(f"The winners are in {path}")
    return status
