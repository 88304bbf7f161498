"""Writes the descriptions and wrappers of OpenCL's functions, from its headers.

Usage: describe.py INCLUDE_FOLDER OUTPUT
"""

import dataclasses
import re
import sys
from pathlib import Path

FLAGS_NOTE = " - bitfield"
# What the headers do not say. A pointer to sizes that is not listed here is a single output.
DIMENSIONS = {"global_work_offset": "API_ORIGIN", "global_work_size": "API_EXTENT",
              "local_work_size": "API_EXTENT", "region": "API_EXTENT"}
STRUCTS = ["cl_image_format", "cl_image_desc"]
SIGNED = {"cl_int", "cl_long"}
# Lists that end in a zero, and buffers whose type depends on another argument.
OPAQUE = {"properties", "sampler_properties", "lengths", "binary_status", "image_formats"}


@dataclasses.dataclass
class Variable:
    declaration: str
    name: str
    base: str  # its type, without const or stars
    stars: int
    is_const: bool


def parse_variable(text: str) -> Variable:
    text = " ".join(text.replace("CL_CALLBACK", "").split())
    callback = re.match(r"[\w ]+\( ?\* ?(\w+) ?\)", text)
    if callback:
        return Variable(text, callback[1], "void", 1, False)
    text = re.sub(r"(\w+) ?\[\]", r"* \1", text)
    words = re.findall(r"\w+", text)
    base = " ".join(word for word in words[:-1] if word != "const")
    return Variable(text, words[-1], base, text.count("*"), "const" in words)


def split_parameters(text: str) -> list[Variable]:
    parts = re.findall(r"(?:[^,(]|\([^)]*\))+", text)
    return [parse_variable(part) for part in parts if part.strip() != "void"]


class Describer:
    def __init__(self, header: str) -> None:
        self.lines: list[str] = []
        self.described: set[str] = set()
        self.handles = set(re.findall(r"typedef struct \w+ \*\s*(\w+);", header))
        # The comment above each run of constants names their type.
        self.constants: dict[str, tuple[str, list[str]]] = {}
        for title, body in re.findall(r"^/\* (cl_.*?|Error Codes) \*/$(.*?)(?=^/\* (?!reserved)|\Z)",
                                      header, re.M | re.S):
            names = re.findall(r"^#define (CL_\w+)[ \t]+[-(\d]", body, re.M)
            kind = "API_FLAGS" if title.endswith(FLAGS_NOTE) else "API_ENUM"
            for name in re.findall(r"cl_\w+", title) or ["status"]:
                self.constants[name] = (kind, names)
        self.code = re.sub(r"/\*.*?\*/|^\s*#.*?$", "", header, flags=re.M | re.S)

    def fields(self, name: str, c_type: str, variables: list[Variable]) -> str:
        """Writes the fields of a struct, and returns the initializer of its type."""
        rows = [f'    {{ "{variable.name}", {self.field(c_type, variables, index)} }},'
                for index, variable in enumerate(variables)]
        self.lines += [f"static const struct api_field fields_{name}[] = {{",
                       *(rows or ["    { 0 }"]), "};"]
        return f"{{ API_STRUCT, sizeof({c_type}), {len(rows)}, NULL, fields_{name} }}"

    def type_of(self, name: str) -> str:
        """Returns the address of the type's description, which it writes at the first use."""
        if name not in self.described:
            self.described.add(name)
            body = self.type_body(name)
            self.lines.append(f"static const struct api_type type_{name} = {body};")
        return f"&type_{name}"

    def type_body(self, name: str) -> str:
        c_type = {"status": "cl_int", "pointer": "void *", "text": "char *"}.get(name, name)
        if name in STRUCTS:
            members = re.findall(r"(?s)struct _" + name + r" \{(.*?)\} " + name, self.code)[0]
            return self.fields(name, name, [parse_variable(member) for member in
                                            re.findall(r"\w+\s+\w+(?=;)", members)
                                            if not member.endswith("mem_object")])
        if name in self.constants:
            kind, names = self.constants[name]
            self.lines += [f"static const struct api_constant constants_{name}[] = {{",
                           *(f'    {{ {each}, "{each}" }},' for each in names), "};"]
            return f"{{ {kind}, sizeof({c_type}), {len(names)}, constants_{name}, NULL }}"
        kind = ("API_HANDLE" if name in self.handles else "API_INT" if name in SIGNED else
                {"pointer": "API_POINTER", "text": "API_TEXT"}.get(name, "API_UINT"))
        return f"{{ {kind}, sizeof({c_type}), 0, NULL, NULL }}"

    def field(self, c_type: str, variables: list[Variable], index: int) -> str:
        variable = variables[index]
        names = [each.name for each in variables]
        base, form, timing, length = variable.base, "API_VALUE", "API_INPUT", 0
        if (base, variable.stars, variable.is_const) == ("char", 1, True):
            base = "text"
        elif variable.stars and (variable.stars > 1 or base == "void" or variable.name in OPAQUE):
            base = "pointer"
        elif variable.name == "errcode_ret":
            base, form, timing = "status", "API_REFERENCE", "API_STATUS"
        elif variable.name in DIMENSIONS or variable.name.endswith("origin"):
            form = DIMENSIONS.get(variable.name, "API_ORIGIN")
            length = names.index("work_dim") + 1 if "work_dim" in names else 0
        elif variable.stars and base in self.handles and variable.name != "event":
            # Only as much of an output list is written as another output says.
            length = max(i for i in range(index) if names[i].startswith("num_")) + 1
            base, form = (base, "API_LIST") if variable.is_const else ("pointer", form)
        elif variable.stars and (base in STRUCTS or not variable.is_const):
            form, timing = "API_REFERENCE", "API_INPUT" if variable.is_const else "API_OUTPUT"
        elif variable.stars:
            base = "pointer"
        return (f"{self.type_of(base)}, offsetof({c_type}, {variable.name}), {form}, {timing}, "
                f"{length}")

    def function(self, result: str, name: str, variables: list[Variable]) -> None:
        struct = f"struct {name}_parameters"
        declarations = [each.declaration for each in variables]
        self.lines.append(f"{struct} {{ {'; '.join(declarations) or 'char none'}; }};")
        parameters = self.fields(name, struct, variables)
        shown = {"cl_int": "status", "void *": "pointer"}.get(result, result)
        result_type = "NULL" if result == "void" else self.type_of(shown)
        store = "(void)result, " if result == "void" else f"*({result} *)result = "
        self.lines += [
            f"static void invoke_{name}(const void *parameters, void *result)", "{",
            f"    __attribute__((unused)) const {struct} *p = parameters;",
            f"    {store}driver.{name}({', '.join('p->' + each.name for each in variables)});", "}",
            f"static struct traced_function traced_{name} = "
            f'{{ .api = {{ "{name}", {parameters}, {result_type} }}, .invoke = invoke_{name} }};',
            f"static {result} wrap_{name}({', '.join(declarations) or 'void'})", "{",
            f"    {struct} parameters = {{ {', '.join(each.name for each in variables) or 0} }};",
            "    char result;" if result == "void" else f"    {result} result;",
            f"    tracing_call(&traced_{name}, &parameters, &result);",
            "" if result == "void" else "    return result;", "}"]


def describe(folder: Path) -> str:
    describer = Describer((folder / "CL" / "cl.h").read_text(encoding="utf-8"))
    dispatched = set(re.findall(r"\bcl[A-Z]\w+", (folder / "CL" / "cl_icd.h").read_text("utf-8")))
    names = []
    for result, name, parameters in re.findall(
            r"extern CL_API_ENTRY\s+(?:CL_\w+\s+)?([\w\s*]+?)\s*CL_API_CALL\s+(\w+)\s*\(([^;]*)\)",
            describer.code):
        if name in dispatched:
            describer.function(" ".join(result.split()), name, split_parameters(parameters))
            names.append(name)
    listed = " ".join(f"X({name})" for name in names)
    return "\n".join([*describer.lines, f"#define OPENCL_FUNCTIONS(X) {listed}", ""])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(describe(Path(sys.argv[1])), encoding="utf-8")
