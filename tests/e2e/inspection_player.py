"""Records trails with `ticktrail inspect` and no GPU, from a program that plays its plugin.

    script = Script()
    code = script.code(cubin("kernels.cu"))     # or 0, for offsets alone
    launch = script.launch("add", code, grid=(4, 1, 1))
    script.emit(KIND, launch, payload)          # which names functions by script.function()
    recording = script.play(tmp_path, "--memory")
"""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import harness

_PLUGINS = harness.ROOT / "src" / "plugins"
_TOOLS = [os.environ.get("PATH", ""), harness.BUILD / "cuda-tools" / "bin", "/usr/local/cuda/bin"]
PATH = os.pathsep.join(map(str, _TOOLS))
_built = tempfile.TemporaryDirectory(prefix="ticktrail-cubins-")


def tool(name):
    return Path(harness.need(shutil.which(name, path=PATH), name))


@functools.lru_cache(maxsize=None)
def cubin(source, lineinfo=True):
    """The code of a file in tests/programs/inspect, or at any absolute path, for an H100."""
    if not shutil.which("nvcc", path=PATH):
        pytest.skip("needs a CUDA toolkit")
    tool("nvdisasm")
    path = Path(tempfile.mkdtemp(dir=_built.name)) / "code.cubin"
    harness.run(tool("nvcc"), "-cubin", "-arch=sm_90", *["-lineinfo"] * lineinfo,
                harness.PROGRAMS / "inspect" / source, "-o", path, timeout=300)
    return path.read_bytes()


def plugin():
    """The part that both plugins share, under a name that stacks leave out."""
    return harness.compile_library(
        *sorted((_PLUGINS / "inspect").glob("*.c")), _PLUGINS / "names.c", hooks="none",
        flags=("-D_GNU_SOURCE", f"-I{_PLUGINS.parent}", "-liberty"), name="libticktrail-patch.so")


def player():
    """It has no tracing hooks."""
    return harness.compile_program("inspect/player.c", hooks="none", level="-O0",
                                   flags=(f"-I{_PLUGINS.parent}", plugin()))


class Script:
    def __init__(self):
        self.text = bytearray()
        self._codes, self._functions, self._launch_count = {}, {}, 0

    def add(self, word, *numbers, data=b""):
        """See tests/programs/inspect/player.c."""
        numbers = (*numbers, *[0] * (9 - len(numbers)), len(data))
        self.text += f"{word} {' '.join(map(str, numbers))}\n".encode() + bytes(data)

    def code(self, image):
        self.add("code", data=image)
        return self._codes.setdefault(image, len(self._codes) + 1)

    def function(self, name, code=0):
        """Returns its id. A launch that the options leave out must not come before a new one."""
        self.add("function", code, data=os.fsencode(name))
        return self._functions.setdefault((name, code), len(self._functions) + 1)

    def launch(self, name, code=0, grid=(1, 1, 1), block=(32, 1, 1), in_graph=False):
        """Returns what emit() takes. The records of a launch that is not selected are not sent."""
        self._functions.setdefault((name, code), len(self._functions) + 1)
        self.add("launch", code, *grid, *block, int(in_graph), data=os.fsencode(name))
        self._launch_count += 1
        return self._launch_count

    def emit(self, kind, launch, payload, times=1):
        self.add("emit", kind, launch, times, data=payload)

    def play(self, folder, *options, name="run.trail", env=None, **run_options):
        """Returns a harness.Recording, whose stderr has the report."""
        trail, script = Path(folder) / name, Path(folder) / f"{name}.script"
        script.write_bytes(self.text)
        with script.open("rb") as stdin:
            result = harness.ticktrail("inspect", "-o", trail, *options, "--", player(), cwd=folder,
                                       stdin=stdin, env={"PATH": PATH, **(env or {})},
                                       **run_options)
        return harness.Recording(trail, result.returncode, result.stdout, result.stderr)
