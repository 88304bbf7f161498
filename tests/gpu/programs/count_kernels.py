"""Runs a script under torch.profiler, and prints how many kernels it saw and their total in ns."""

import runpy
import sys

from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

with profile(activities=[ProfilerActivity.CUDA]) as profiler:
    runpy.run_path(sys.argv[1])
lengths = [event.duration_ns() for event in profiler.profiler.kineto_results.events()
           if event.device_type() == DeviceType.CUDA
           and not event.name().startswith(("Memcpy", "Memset"))]
print(len(lengths), sum(lengths))
