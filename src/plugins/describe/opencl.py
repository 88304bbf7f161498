"""Writes the descriptions and wrappers of OpenCL's functions, from its headers.

Usage: opencl.py COMPILER INCLUDE_FOLDER OUTPUT
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import Dict, List, Tuple

from tables import Field, Tables, Variable, parse_parameters, parse_variable

# What the headers do not say. A pointer to sizes that is not listed here is a single output.
DIMENSIONS = {"global_work_offset": "API_ORIGIN", "global_work_size": "API_EXTENT",
              "local_work_size": "API_EXTENT", "region": "API_EXTENT"}
STRUCTS = ["cl_image_format", "cl_image_desc"]
# Lists that end in a zero, or whose length is an output.
OPAQUE = {"properties", "sampler_properties", "lengths", "binary_status", "image_formats"}


class Describer:
    def __init__(self, header: str, preprocessed: str) -> None:
        self.tables = Tables()
        self.code = re.sub(r"/\*.*?\*/|^\s*#.*?$|CL_CALLBACK", "", header, flags=re.M | re.S)
        self.handles = set(re.findall(r"typedef struct \w+ \*\s*(\w+);", header))
        # The comment above each run of constants names their type.
        self.constants: Dict[str, Tuple[str, List[str]]] = {}
        runs = r"(?ms)^/\* (cl_.*?|Error Codes) \*/$(.*?)(?=^/\* (?!reserved)|\Z)"
        for title, body in re.findall(runs, header):
            names = [name for name in re.findall(r"^#define (CL_\w+)[ \t]+[-(\d]", body, re.M)
                     if f"#define {name} " in preprocessed]
            for name in (re.findall(r"cl_\w+", title) or ["status"]) if names else []:
                self.constants[name] = ("API_FLAGS" if "bitfield" in title else "API_ENUM", names)

    def type_of(self, name: str) -> str:
        if name in STRUCTS:
            body = re.findall(r"(?s)struct _" + name + r" \{(.*?)\} " + name, self.code)[0]
            members = [parse_variable(member) for member in re.findall(r"\w+\s+\w+(?=;)", body)]
            return self.tables.struct(name, [Field(member.name, self.type_of(member.base))
                                             for member in members if member.name != "mem_object"])
        if name in self.constants:
            kind, names = self.constants[name]
            return self.tables.constants(name, kind, "cl_int" if name == "status" else name, names)
        if name in self.handles:
            return self.tables.scalar("API_HANDLE", name)
        if name == "void *":
            return self.tables.scalar("API_POINTER", name)
        return self.tables.integer(name)

    def field(self, variables: List[Variable], index: int) -> Field:
        variable = variables[index]
        name, base = variable.name, variable.base
        names = [each.name for each in variables]
        pointer = Field(name, self.type_of("void *"))
        if not variable.stars:
            return Field(name, self.type_of(base))
        if (base, variable.stars, variable.is_const) == ("char", 1, True):
            return Field(name, self.tables.scalar("API_TEXT", "char *"))
        if variable.stars > 1 or base == "void" or name in OPAQUE:
            return pointer
        if name == "errcode_ret":
            return Field(name, self.type_of("status"), "API_REFERENCE", "API_STATUS")
        if name in DIMENSIONS or name.endswith("origin"):
            return Field(name, self.type_of(base), DIMENSIONS.get(name, "API_ORIGIN"), "API_INPUT",
                         names.index("work_dim") + 1 if "work_dim" in names else 0)
        if base in self.handles and name != "event":
            length = max(i for i in range(index) if names[i].startswith("num_")) + 1
            return (Field(name, self.type_of(base), "API_LIST", "API_INPUT", length)
                    if variable.is_const else pointer)
        if variable.is_const:
            return Field(name, self.type_of(base), "API_REFERENCE") if base in STRUCTS else pointer
        return Field(name, self.type_of(base), "API_REFERENCE", "API_OUTPUT")

    def function(self, result: str, name: str, variables: List[Variable]) -> None:
        shown = {"cl_int": "status", "void": "void *"}.get(result, result)
        self.tables.function(name, result, self.type_of(shown), variables,
                             [self.field(variables, index) for index in range(len(variables))])


def describe(compiler: str, folder: Path) -> str:
    # The header's text has the comments, but also what later versions than the plugin's add.
    preprocessed = subprocess.check_output(
        [compiler, "-E", "-P", "-dD", "-w", f"-I{folder}", "-xc",
         Path(__file__).parent.parent / "opencl" / "driver.h"], text=True)
    declared = set(re.findall(r"\b(cl[A-Z]\w+)\s*\(", preprocessed))
    describer = Describer((folder / "CL" / "cl.h").read_text("utf-8"), preprocessed)
    dispatched = set(re.findall(r"\bcl[A-Z]\w+", (folder / "CL" / "cl_icd.h").read_text("utf-8")))
    for result, name, parameters in re.findall(
            r"extern CL_API_ENTRY\s+(?:CL_\w+\s+)?([\w\s*]+?)\s*CL_API_CALL\s+(\w+)\s*\(([^;]*)\)",
            describer.code):
        if name in declared and name in dispatched:
            describer.function(" ".join(result.split()), name, parse_parameters(parameters))
    return describer.tables.text()


if __name__ == "__main__":
    Path(sys.argv[3]).write_text(describe(sys.argv[1], Path(sys.argv[2])), "utf-8")
