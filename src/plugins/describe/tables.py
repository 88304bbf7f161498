"""Writes the tables of plugins/api/description.h as C."""

import dataclasses
import re
from typing import Callable, List, Set


@dataclasses.dataclass
class Variable:
    """A parameter, or a member of a struct."""

    declaration: str
    name: str
    base: str  # its type, without const or stars
    stars: int
    is_const: bool
    is_array: bool = False


@dataclasses.dataclass
class Field:
    name: str
    type: str  # the address of its description
    form: str = "API_VALUE"
    timing: str = "API_INPUT"
    length_field: int = 0
    label: str = ""  # shown in place of the name


def parse_variable(text: str) -> Variable:
    text = " ".join(text.split())
    callback = re.match(r"[\w *]+\( ?\* ?(\w+) ?\)", text)
    if callback:
        return Variable(text, callback[1], "void", 1, False)
    text = re.sub(r"(\w+) ?\[\]", r"* \1", text)
    words = re.findall(r"\w+", text.partition("[")[0])
    base = " ".join(word for word in words[:-1] if word != "const")
    return Variable(text, words[-1], base, text.count("*"), "const" in words, "[" in text)


def parse_parameters(text: str) -> List[Variable]:
    parts = re.findall(r"(?:[^,(]|\([^)]*\))+", text)
    return [parse_variable(part) for part in parts if part.strip() not in ("", "void")]


class Tables:
    def __init__(self) -> None:
        self.lines: List[str] = []
        self.described: Set[str] = set()
        self.functions: List[str] = []

    def text(self) -> str:
        listed = " ".join(f"X({name})" for name in self.functions)
        return "\n".join([*self.lines, f"#define API_FUNCTIONS(X) {listed}", ""])

    def type(self, key: str, describe: Callable[[str], str]) -> str:
        """Returns the address of a type's description, which is written at its first use."""
        name = re.sub(r"\W", "_", key)
        if name not in self.described:
            self.described.add(name)
            body = describe(name)
            self.lines.append(f"static const struct api_type type_{name} = {body};")
        return f"&type_{name}"

    def scalar(self, kind: str, c_type: str) -> str:
        return self.type(f"{kind} {c_type}",
                         lambda _: f"{{ {kind}, sizeof({c_type}), 0, NULL, NULL }}")

    def integer(self, c_type: str) -> str:
        kind = f"({c_type})-1 < 0 ? API_INT : API_UINT"
        return self.type(c_type, lambda _: f"{{ {kind}, sizeof({c_type}), 0, NULL, NULL }}")

    def constants(self, key: str, kind: str, c_type: str, names: List[str]) -> str:
        def describe(name: str) -> str:
            self.lines += [f"static const struct api_constant constants_{name}[] = {{",
                           *(f'    {{ {each}, "{each}" }},' for each in names), "};"]
            return f"{{ {kind}, sizeof({c_type}), {len(names)}, constants_{name}, NULL }}"
        return self.type(key, describe)

    def struct_body(self, name: str, c_type: str, fields: List[Field]) -> str:
        rows = [f'    {{ "{field.label or field.name}", {field.type}, '
                f"offsetof({c_type}, {field.name}), {field.form}, {field.timing}, "
                f"{field.length_field} }}," for field in fields]
        self.lines += [f"static const struct api_field fields_{name}[] = {{",
                       *(rows or ["    { 0 }"]), "};"]
        return f"{{ API_STRUCT, sizeof({c_type}), {len(rows)}, NULL, fields_{name} }}"

    def struct(self, c_type: str, fields: List[Field]) -> str:
        return self.type(c_type, lambda name: self.struct_body(name, c_type, fields))

    def function(self, name: str, result: str, result_type: str, variables: List[Variable],
                 fields: List[Field]) -> None:
        """Writes wrap_NAME(), which passes its parameters to tracing_call() with traced_NAME.

        That calls REAL(NAME) through `invoke`. The plugin defines all that this file does not.
        """
        self.functions.append(name)
        struct = f"struct {name}_parameters"
        declarations = [each.declaration for each in variables]
        self.lines.append(f"{struct} {{ {'; '.join(declarations) or 'char none'}; }};")
        parameters = self.struct_body(name, struct, fields)
        is_void = result == "void"
        store = "(void)result, " if is_void else f"*({result} *)result = "
        self.lines += [
            f"static struct traced_function traced_{name};",
            f"static void invoke_{name}(const void *parameters, void *result)", "{",
            f"    __attribute__((unused)) const {struct} *p = parameters;",
            f"    {store}REAL({name})({', '.join('p->' + each.name for each in variables)});", "}",
            f'static struct traced_function traced_{name} = {{ .api = {{ "{name}", {parameters}, '
            f"{'NULL' if is_void else result_type} }}, .invoke = invoke_{name} }};",
            f"WRAPPER {result} wrap_{name}({', '.join(declarations) or 'void'})", "{",
            f"    {struct} parameters = {{ {', '.join(each.name for each in variables) or 0} }};",
            f"    {'char' if is_void else result} result;",
            f"    tracing_call(&traced_{name}, &parameters, &result);",
            "" if is_void else "    return result;", "}"]
