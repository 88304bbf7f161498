"""Describes the types of a preprocessed header, for an API that uses C's enums and structs."""

import re
from typing import Dict, List, Optional, Tuple

from tables import Field, Tables, Variable, parse_variable

ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*(?:\([^()]*\)[^()]*)*\))*\)\)")
INTEGER = re.compile(r"((un)?signed|char|short|int|long|_Bool| )+")
# A kernel's arguments, whose number and types only the kernel knows.
OPAQUE = {"args", "kernelParams", "extra"}
TEXT_OUTPUTS = {"name", "pciBusId"}


def statements(code: str) -> List[str]:
    """Splits at each semicolon that no brace encloses, and leaves out functions with bodies."""
    found, start, depth = [], 0, 0
    for mark in re.finditer(r"[{};]", code):
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        text = code[start:mark.start()]
        if not depth and mark[0] == ";":
            found.append(" ".join(text.split()))
        if not depth and (mark[0] == ";" or re.match(r"[^{]*\)\s*\{", text)):
            start = mark.end()
    return found


class Types:
    def __init__(self, code: str, tables: Tables) -> None:
        self.tables = tables
        self.statements = statements(ATTRIBUTE.sub("", re.sub(r"(?m)^#.*", "", code)))
        self.aliases: Dict[str, Variable] = {}
        self.bodies: Dict[str, Tuple[str, str]] = {}  # "enum" or "struct", and what it encloses
        for statement in self.statements:
            defined = re.fullmatch(r"(?:typedef )?(enum|struct|union) ?(\w*) ?\{(.*)\} ?(\w*).*",
                                   statement)
            if defined:
                keyword, tag, body, alias = defined.groups()
                self.bodies[f"{keyword} {tag}"] = self.bodies[alias] = (keyword, body)
            elif statement.startswith("typedef "):
                variable = parse_variable(statement[len("typedef "):])
                self.aliases[variable.name] = variable

    def members(self, body: str) -> List[Field]:
        """Leaves out unions, bit fields and arrays, but for those that hold a name."""
        fields = []
        for member in statements(body):
            variable = None if re.search(r"[{:,]", member) else parse_variable(member)
            if variable and variable.is_array and variable.base == "char":
                length = member[member.index("["):]
                described = self.tables.scalar("API_CHARS", f"char{length}") \
                    if variable.name.lower().endswith("name") else None
            elif variable and not variable.is_array:
                described = self.of(variable.base, variable.stars)
            else:
                described = None
            if variable and described and "reserved" not in variable.name:
                fields.append(Field(variable.name, described))
        return fields

    def parameter(self, variable: Variable) -> Field:
        """Its type is "" if it cannot be shown."""
        if (variable.base, variable.stars, variable.is_const) == ("char", 1, True):
            return Field(variable.name, self.tables.scalar("API_TEXT", "char *"))
        if (variable.base, variable.stars) == ("char", 1) and variable.name in TEXT_OUTPUTS:
            return Field(variable.name, self.tables.scalar("API_TEXT", "char *"),
                         timing="API_OUTPUT")
        is_buffer = variable.base == "char" or variable.name in OPAQUE
        pointee = self.of(variable.base, variable.stars - 1) if variable.stars else None
        if pointee and not is_buffer:
            return Field(variable.name, pointee, "API_REFERENCE",
                         "API_INPUT" if variable.is_const and variable.stars == 1 else "API_OUTPUT")
        return Field(variable.name, self.of(variable.base, variable.stars) or "")

    def of(self, base: str, stars: int = 0) -> Optional[str]:
        """The description of a value, or None if it cannot be shown."""
        if stars:
            is_handle = stars == 1 and base.startswith("struct ") and base not in self.bodies
            return self.tables.scalar("API_HANDLE" if is_handle else "API_POINTER", "void *")
        if base == "dim3":
            return self.tables.scalar("API_DIM3", base)
        if base in ("float", "double"):
            return self.tables.scalar("API_FLOAT", base)
        if INTEGER.fullmatch(base):
            return self.tables.integer(base)
        keyword, body = self.bodies.get(base, ("", ""))
        if keyword == "enum":
            return self.tables.constants(base, "API_ENUM", base,
                                         re.findall(r"(?:^|,)\s*(\w+)", body))
        if keyword == "struct":
            return self.tables.struct(base, self.members(body))
        alias = self.aliases.get(base)
        return self.of(alias.base, alias.stars) if alias and not alias.is_array else None
