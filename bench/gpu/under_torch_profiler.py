"""Runs a script under torch.profiler with stacks, and leaves before that digests its events."""

import os
import runpy
import sys

from torch.profiler import profile

with profile(with_stack=True):
    runpy.run_path(sys.argv[1])
    sys.stdout.flush()
    os._exit(0)
