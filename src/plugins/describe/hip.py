"""Writes the descriptions and wrappers of HIP's functions, from its header and its library.

Usage: hip.py COMPILER READELF INCLUDE_FOLDER LIBRARY OUTPUT STUBS VERSION_SCRIPT
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import Dict, Tuple

from c_types import Types
from tables import Tables, parse_parameters


def describe(code: str, versions: Dict[str, str]) -> Tuple[str, str]:
    """Returns the tables and the stubs."""
    tables = Tables()
    stubs = []
    types = Types(code, tables)
    status = types.of("hipError_t") or sys.exit("HIP's header has no hipError_t")
    for statement in types.statements:
        declared = re.fullmatch(r"(?:extern )?hipError_t (\w+) ?\((.*)\)", statement)
        if not declared or declared[1] not in versions:
            continue
        name, version = declared[1], versions.pop(declared[1])
        variables = parse_parameters(declared[2])
        fields = [types.parameter(variable) for variable in variables]
        tables.function(name, "hipError_t", status, variables,
                        [each for each in fields if each.type])
        arguments = ", ".join(each.name for each in variables)
        stubs.append(f'STUB({name}, "{version}", ({declared[2] or "void"}), ({arguments}))\n')
    return tables.text(), "".join(stubs)


def main(compiler: str, readelf: str, folder: str, library: str, *outputs: str) -> None:
    code = subprocess.check_output([compiler, "-E", "-P", "-D__HIP_PLATFORM_AMD__", f"-I{folder}",
                                    "-xc", f"{folder}/hip/hip_runtime_api.h"], text=True)
    symbols = subprocess.check_output([readelf, "--wide", "--dyn-syms", library], text=True)
    versions = dict(re.findall(r" (hip\w+)@@(\S+)", symbols))
    # A reference with no version binds to a library's first, so that one stays empty.
    nodes = ["ticktrail { local: stub_*; };",
             *(f"{version} {{ }};" for version in sorted(set(versions.values())))]
    for output, text in zip(outputs, [*describe(code, versions), "\n".join([*nodes, ""])]):
        Path(output).write_text(text, "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
