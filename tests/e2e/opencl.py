"""Runs OpenCL programs on PoCL, which is a real asynchronous device made of the CPU."""

import harness

# PoCL alone, even on a machine with a GPU, and with its compiled kernels kept out of the home.
ENVIRONMENT = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_CACHE_DIR": harness.BUILD / "pocl-cache"}


def compile_program(name, hooks="none"):
    return harness.compile_program(f"opencl/{name}.c", hooks=hooks, flags=["-lOpenCL"])


def record(folder, *command, **options):
    return harness.record(folder, *command, env=ENVIRONMENT, timeout=180, **options)


def call_texts(trail, *options):
    """The lines of `report --api-calls`, from the function's name on."""
    lines = harness.ticktrail("report", "--api-calls", *options, trail).stdout.splitlines()
    return [line[lines[0].index("Call"):] for line in lines[1:]]
