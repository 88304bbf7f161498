"""Writes the descriptions of CUDA's functions, by CUPTI's numbers, from CUPTI's headers.

Usage: cuda.py COMPILER INCLUDE_FOLDER... OUTPUT
"""

import dataclasses
import re
import subprocess
import sys
from pathlib import Path
from typing import List, Optional

from c_types import Types, statements
from tables import Field, Tables, parse_variable

# One number stands for a call in CUDA 12 and 13, which lay these out differently.
UNSTABLE = {"struct cudaDeviceProp", "struct cudaResourceDesc"}


def with_dimensions(tables: Tables, fields: List[Field]) -> List[Field]:
    """Makes one field of gridDimX, gridDimY and gridDimZ, which lie side by side."""
    return [dataclasses.replace(field, label=field.name[:-1],
                                type=tables.scalar("API_DIM3", "dim3"))
            if field.name.endswith("DimX") else field
            for field in fields if not field.name.endswith(("DimY", "DimZ"))]


class CudaTypes(Types):
    def members(self, body: str) -> List[Field]:
        return with_dimensions(self.tables, super().members(body))

    def of(self, base: str, stars: int = 0) -> Optional[str]:
        return None if base in UNSTABLE and not stars else super().of(base, stars)

    def parameters(self, callback: str) -> str:
        """CUPTI has no struct for a function that takes nothing."""
        struct = f"{callback}_params"
        if struct not in self.bodies:
            return "{ API_STRUCT, 0, 0, NULL, NULL }"
        fields = [self.parameter(parse_variable(member))
                  for member in statements(self.bodies[struct][1]) if member != "int dummy"]
        shown = with_dimensions(self.tables, [field for field in fields if field.type])
        return self.tables.struct_body(struct, struct, shown)


def describe(code: str) -> str:
    tables = Tables()
    types = CudaTypes(code, tables)
    types.aliases["CUdeviceptr"] = parse_variable("void *CUdeviceptr")
    declared = (re.fullmatch(r"extern (.*\b(cuda\w+)) ?\(.*\)", each) for each in types.statements)
    results = {found[2]: parse_variable(found[1]) for found in declared if found}
    for domain, status in ("DRIVER", "CUresult"), ("RUNTIME", "cudaError_t"):
        rows = []
        for number, callback in re.findall(rf"\b(CUPTI_{domain}_TRACE_CBID_(cu\w+)) *=", code):
            name = callback.partition("_")[0]
            result = types.parameter(results.get(name, parse_variable(f"{status} result"))).type
            rows.append(f'    [{number}] = {{ "{name}", {types.parameters(callback)}, {result} }},')
        tables.lines += [f"static const struct api_function {domain.lower()}_functions[] = {{",
                         *rows, "};"]
    return "\n".join([*tables.lines, ""])


def main(compiler: str, *paths: str) -> None:
    *folders, output = paths
    code = subprocess.check_output([compiler, "-E", "-P", *(f"-I{each}" for each in folders),
                                    "-xc", "-"], input="#include <cupti.h>", text=True)
    Path(output).write_text(describe(code), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
