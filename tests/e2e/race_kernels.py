"""What --races must say of tests/gpu/programs/inspect/races.cu, on a GPU or from a fixture."""

import re

import harness

# Each kernel's one race, and how many accesses by a warp are in it if no schedule changes that.
RACY = {
    "reverse": ("write", "read", 8),
    "reduce": ("write", "read", 2),
    "reuse_tile": ("write", "read", 24),
    "histogram": ("write", "atomic", None),
    "float_sum": ("atomic", "read", None),
    "bytes": ("write", "write", 4),
    "load_matrix": ("write", "read", None),
    "early_arrive": ("write", "read", 4),
    "ping_pong": ("write", "read", None),
    "wrong_pair": ("write", "read", 8),
    "copy_no_wait": ("copy", "read", 8),
    "copy_no_barrier": ("copy", "read", 8),
    "copy_stages": ("copy", "read", 32),
    "late_store": ("write", "read", 8),
    "early_release": ("write", "read", None),
    "wrong_parity": ("write", "read", None),
    "copy_arrive": ("copy", "read", 8),
    "copy_arrive_noinc": ("copy", "read", 8),
    "bulk_copy": ("copy", "read", 8),
}


def short_name(kernel):
    return re.search(r"(\w+)(<|\(|$)", kernel).group(1)


def kernels_in(trail):
    kernels = harness.report(trail)["inspect"]["races"]["kernels"]
    return {short_name(kernel["kernel"]): kernel for kernel in kernels}


def check_racy(kernels):
    assert set(kernels) == set(RACY)
    for name, (*actions, count) in RACY.items():
        kernel = kernels[name]
        assert (name, kernel["verdict"], kernel["gaps"]) == (name, "races", [])
        [race] = kernel["races"]
        assert [access["action"] for access in race["accesses"]] == actions, name
        for access in race["accesses"]:
            assert access["file"].endswith("races.cu")
            assert access["source"].endswith(f" line: {name} {access['action']}")
        assert count is None or race["count"] == count, name


def check_fixed(kernels):
    assert {name: kernel["verdict"] for name, kernel in kernels.items()} == dict.fromkeys(
        RACY, "clean")
    assert kernels["reverse"]["accesses"] == 2 * 4 * 2  # blocks, warps and instructions
    assert all(kernel["accesses"] >= 8 for kernel in kernels.values())


def check_unmodelled(kernels):
    said = {name: (kernel["verdict"], {gap["cause"] for gap in kernel["gaps"]} - {"polling"})
            for name, kernel in kernels.items()}
    assert said == {
        "atomic_flag": ("undecided", {"fence", "atomic"}),
        "volatile_flag": ("undecided", {"fence"}),
        "cluster": ("undecided", {"cluster", "fence"}),
        "tensor_copy": ("partly_checked", {"tensor_copy"}),
    }
    assert not any(kernel["races"] for kernel in kernels.values())


def check_triton(kernels):
    """Two of the three forms use wgmma."""
    assert sorted((kernel["verdict"], [gap["cause"] for gap in kernel["gaps"]], kernel["races"])
                  for kernel in kernels) == [("clean", [], [])] + 2 * [
                      ("partly_checked", ["wgmma"], [])]
    assert all(kernel["accesses"] > 500 for kernel in kernels)
