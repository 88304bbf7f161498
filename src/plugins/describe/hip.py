"""Writes the descriptions and wrappers of HIP's functions, from its header and its library.

Usage: hip.py COMPILER READELF INCLUDE_FOLDER LIBRARY OUTPUT VERSION_SCRIPT
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import Dict

from c_types import Types
from tables import Field, Tables, Variable, parse_parameters

# A kernel's arguments, whose number and types only the kernel knows.
OPAQUE = {"args", "kernelParams", "extra"}


def field(types: Types, variable: Variable) -> Field:
    if (variable.base, variable.stars, variable.is_const) == ("char", 1, True):
        return Field(variable.name, types.tables.scalar("API_TEXT", "char *"))
    is_buffer = variable.base == "char" or variable.name in OPAQUE
    pointee = types.of(variable.base, variable.stars - 1) if variable.stars else None
    if pointee and not is_buffer:
        return Field(variable.name, pointee, "API_REFERENCE",
                     "API_INPUT" if variable.is_const and variable.stars == 1 else "API_OUTPUT")
    return Field(variable.name, types.of(variable.base, variable.stars) or "")


def describe(code: str, versions: Dict[str, str]) -> str:
    tables = Tables()
    types = Types(code, tables)
    status = types.of("hipError_t") or sys.exit("HIP's header has no hipError_t")
    for statement in types.statements:
        declared = re.fullmatch(r"(?:extern )?hipError_t (\w+) ?\((.*)\)", statement)
        if not declared or declared[1] not in versions:
            continue
        name, version = declared[1], versions.pop(declared[1])
        variables = parse_parameters(declared[2])
        fields = [field(types, variable) for variable in variables]
        tables.function(name, "hipError_t", status, variables,
                        [each for each in fields if each.type])
        # With one @, only what was linked against HIP binds to it, and dlsym() does not see it.
        tables.lines += [f'__asm__(".symver wrap_{name}, {name}@{version}");']
        tables.lines.insert(0, f'#define VERSION_{name} "{version}"')
    return "\n".join([*tables.lines, ""])


def main(compiler: str, readelf: str, folder: str, library: str, output: str, script: str) -> None:
    code = subprocess.check_output([compiler, "-E", "-P", "-D__HIP_PLATFORM_AMD__", f"-I{folder}",
                                    "-xc", f"{folder}/hip/hip_runtime_api.h"], text=True)
    symbols = subprocess.check_output([readelf, "--wide", "--dyn-syms", library], text=True)
    versions = dict(re.findall(r" (hip\w+)@@(\S+)", symbols))
    # A reference with no version binds to a library's first, so that one stays empty.
    nodes = ["ticktrail { local: wrap_*; };",
             *(f"{version} {{ }};" for version in sorted(set(versions.values())))]
    Path(script).write_text("\n".join([*nodes, ""]), "utf-8")
    Path(output).write_text(describe(code, versions), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
