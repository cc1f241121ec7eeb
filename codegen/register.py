"""Generates the operator registrations: python -m codegen.register OUTPUT_FOLDER

For each list in codegen/operators it writes a header that declares our own functions, and a source
file that wraps and registers all. It prints the source files as a CMake list.
"""

import sys
from collections import defaultdict
from pathlib import Path

from codegen.catalog import Catalog, Operator, Unwrapped
from codegen.wrappers import (
    declaration,
    own_name,
    unwrapped_declaration,
    unwrapped_kernel,
    wrapper,
    wrapper_name,
)

HEADER = """\
// Generated from codegen/operators/{family}.yaml.
#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/core/IListRef.h>
#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace torch_vk::ops {{

{declarations}

}}  // namespace torch_vk::ops
"""

SOURCE = """\
// Generated from codegen/operators/{family}.yaml.
#include "generated/{family}.h"

{includes}
#include <torch/library.h>

#include "backend/fallback.h"
#include "backend/operator_scope.h"
#include "backend/overlap.h"
#include "backend/structured.h"

namespace torch_vk {{
namespace {{

{wrappers}
{libraries}
}}  // namespace
}}  // namespace torch_vk
"""

LIBRARY = """\
TORCH_LIBRARY_IMPL(aten, {key}, library) {{
{registrations}
}}
"""


def header(family: str, operators: list[Operator], unwrapped: list[Unwrapped]) -> str:
    lines = [f"#define TORCH_VK_HAS_{own_name(op)}" for op in operators if op.optional]
    lines += [declaration(operator) for operator in operators if not operator.shared_kernel]
    lines += dict.fromkeys(map(unwrapped_declaration, unwrapped))
    return HEADER.format(family=family, declarations="\n".join(lines))


def source(family: str, operators: list[Operator], unwrapped: list[Unwrapped]) -> str:
    forms = [(operator, form) for operator in operators for form in operator.forms]
    roots = sorted({operator.function.root_name for operator in operators})
    # Plain pointers share one template instance a signature, which keeps the build quick.
    kernels = [(key, form, f"&{wrapper_name(op, form)}") for op, form in forms for key in op.keys]
    kernels += [(key, op.function, unwrapped_kernel(op)) for op in unwrapped for key in op.keys]
    by_key = defaultdict(list)
    for key, function, kernel in kernels:
        by_key[key].append(f'  library.impl("{function.func.name}", {kernel});')
    return SOURCE.format(
        family=family,
        includes="\n".join(f"#include <ATen/ops/{root}_native.h>" for root in roots),
        wrappers="\n".join(wrapper(operator, form) for operator, form in forms),
        libraries="\n".join(
            LIBRARY.format(key=key, registrations="\n".join(lines)) for key, lines in by_key.items()
        ),
    )


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main(output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    catalog = Catalog()
    lists = {
        path.stem: (list(catalog.read(path)), list(catalog.read_unwrapped(path)))
        for path in sorted((Path(__file__).parent / "operators").glob("*.yaml"))
    }
    listed = [op for operators, unwrapped in lists.values() for op in operators + unwrapped]
    lists["tensor"][1].extend(catalog.hidden_by_composites(listed))
    sources = []
    for family, (operators, unwrapped) in lists.items():
        sources.append(output / f"register_{family}.cpp")
        write_if_changed(output / f"{family}.h", header(family, operators, unwrapped))
        write_if_changed(sources[-1], source(family, operators, unwrapped))
    print(*sources, sep=";")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
