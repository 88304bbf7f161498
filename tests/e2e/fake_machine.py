"""A machine with cpufreq and both vendors' GPUs, as far as ticktrail's sensors can tell."""

import harness

_AMD = {"device/uevent": "DRIVER=amdgpu\nPCI_CLASS=30000", "device/gpu_busy_percent": 42,
        "device/mem_info_vram_used": 3 << 30}
_CARDS = {
    "card0": {**_AMD, "device/uevent": "DRIVER=i915"},
    "card1": {**_AMD, "device/product_name": "Radeon Fake", "device/power/runtime_status": "active",
              "device/hwmon/hwmon4/power1_average": 120_500_000,
              "device/hwmon/hwmon4/temp1_input": 55_000},
    "card1-DP-1": _AMD,
    "card2": {**_AMD, "device/power/runtime_status": "suspended"},
    "card10": {**_AMD, "device/gpu_busy_percent": "", "device/hwmon/hwmon7/power1_input": 9_000_000,
               "device/hwmon/hwmon7/temp2_input": 70_500},
}


def fake_machine(folder):
    """Lays it out in the folder, and returns the environment that makes ticktrail use it."""
    files = {f"sys/class/drm/{card}/{name}": value
             for card, values in _CARDS.items() for name, value in values.items()}
    for cpu, khz in enumerate([1_000_000, 3_000_000, "<unknown>"]):
        files[f"sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq"] = khz
    files.update({"dev/nvidiactl": "", "dev/kfd": ""})
    for name, value in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{value}\n")
    nvml = harness.compile_library("sensors/fake_nvml.c", name="libnvidia-ml.so.1", hooks="none",
                                   flags=[f"-I{harness.ROOT / 'src'}"])
    return {"TICKTRAIL_SYSTEM_ROOT": folder.resolve(), "LD_LIBRARY_PATH": nvml.parent,
            "FAKE_NVML_MARKS": folder}
