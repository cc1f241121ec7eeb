"""Writes the C++ that stands between the dispatcher and an operator's implementation."""

from collections.abc import Sequence

from torchgen.api import meta, native, structured
from torchgen.api.translate import translate
from torchgen.api.types import Binding, Expr
from torchgen.context import native_function_manager
from torchgen.model import DeviceCheckType, NativeFunction, NativeFunctionsGroup, SchemaKind

from codegen import overlap
from codegen.catalog import DENSE, Operator, Unwrapped

INSPECTED_TYPES = {"Scalar", "ScalarType", "ScalarType?", "Device?"}
GATE_FIELDS = ["floating", "integral", "complex", "any_dtype", "atomic", "heavy"]


def _key_suffix(operator: Operator | Unwrapped) -> str:
    first = operator.keys[0].removesuffix("PrivateUse1").lower()
    return "" if "PrivateUse1" in operator.keys else f"_{first}"


def own_name(operator: Operator | Unwrapped) -> str:
    name = str(operator.function.func.name).replace("_.", "_").replace(".", "_")
    return name + _key_suffix(operator)


def wrapper_name(operator: Operator, function: NativeFunction) -> str:
    return f"wrap_{function.func.name.unambiguous_name()}{_key_suffix(operator)}"


def declaration(operator: Operator) -> str:
    """The function that an `own` operator's source file defines."""
    function, group = operator.function, operator.group
    with native_function_manager(function):
        if group is None:
            return f"{_signature(function, own_name(operator), symint=False)};"
        parameters = [argument.defn() for argument in _own_arguments(group)]
        if group.out.structured_inherits:
            parameters.insert(0, "at::TensorIteratorBase& iter")
        return f"void {own_name(operator)}({', '.join(parameters)});"


def unwrapped_declaration(operator: Unwrapped) -> str:
    if operator.maker:
        return f"torch::CppFunction {operator.maker}(std::string_view name);"
    with native_function_manager(operator.function):
        signature = _signature(operator.function, own_name(operator), symint=True)
    keys = "c10::DispatchKeySet keys, " if operator.kind == "autograd" else ""
    return signature.replace("(", f"({keys}", 1) + ";"


def unwrapped_kernel(operator: Unwrapped) -> str:
    if operator.maker:
        return f'ops::{operator.maker}("{operator.function.func.name.name}")'
    return f"&ops::{own_name(operator)}"


def wrapper(operator: Operator, function: NativeFunction) -> str:
    kernel = operator.shared_kernel
    symint = operator.group is None and kernel is not None and kernel.supports_symint()
    with native_function_manager(function):
        arguments = native.arguments(function.func, symint=symint)
        lines = []
        if "view" not in operator.gates:
            lines += _overlap_guard(operator, function, arguments)
            lines += _gate(operator, function, arguments)
        if operator.group:
            lines += _structured_body(operator, operator.group, function, arguments)
        else:
            target = f"at::native::{kernel.kernel}" if kernel else f"ops::{own_name(operator)}"
            lines.append(f"return {target}({_names(arguments)});")
        signature = _signature(function, wrapper_name(operator, function), symint)
    return signature + " {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _signature(function: NativeFunction, name: str, symint: bool) -> str:
    result = native.returns_type(function.func.returns, symint=symint).cpp_type()
    arguments = native.arguments(function.func, symint=symint)
    return f"{result} {name}({', '.join(argument.defn() for argument in arguments)})"


def _names(arguments: Sequence[Binding]) -> str:
    return ", ".join(argument.name for argument in arguments)


def _return(values: Sequence[str]) -> str:
    return f"return {{{', '.join(values)}}};" if len(values) > 1 else f"return {''.join(values)};"


def _overlap_guard(
    operator: Operator, function: NativeFunction, arguments: Sequence[Binding]
) -> list[str]:
    """Starts the call over with a copy of any input that an output would overwrite. After that,
    what an `out` argument holds is of no account."""
    tensors = [a for a in function.func.schema_order_arguments() if a.type.is_tensor_like()]
    # Operators that write lists check them themselves.
    outputs = [a.name for a in tensors if a.is_write and a.type.is_list_like() is None]
    if not outputs or str(function.func.name) in overlap.UNGUARDED or operator.keys != DENSE:
        return []
    unshared = overlap.unshared_outputs(operator, function)
    lines = [f"check_no_shared_elements({name});" for name in unshared]
    inputs = [argument.name for argument in tensors if not argument.is_write]
    for name in inputs:
        policy = overlap.policy(operator, function, name)
        tests = (f"needs_snapshot({name}, {output}, OnOverlap::{policy})" for output in outputs)
        values = (f"snapshot({name})" if a.name == name else a.name for a in arguments)
        lines += [
            f"if ({' || '.join(tests)}) [[unlikely]] {{",
            f"  return {wrapper_name(operator, function)}({', '.join(values)});",
            "}",
        ]
    results = [out.name for out in function.func.arguments.out if out.name in outputs]
    return lines + [f"discard_contents({', '.join([name, *inputs])});" for name in results]


def _gate(operator: Operator, function: NativeFunction, arguments: Sequence[Binding]) -> list[str]:
    schema = function.func
    fields = ["same_device"] * (function.device_check is DeviceCheckType.ExactSame)
    fields += [field for field in GATE_FIELDS if field in operator.gates]
    gate = ", ".join(f".{field} = true" for field in fields)
    inspected = "".join(
        f", {argument.name}"
        for argument in schema.schema_order_arguments()
        if argument.type.is_tensor_like() or str(argument.type) in INSPECTED_TYPES
    )
    scope = f'const OperatorScope scope("{schema.name.name}", Gate{{{gate}}}{inspected});'
    if "any_dtype" in operator.gates:
        return [scope]
    results = [
        alias or f"results[{i}].to<{native.returns_type([result], symint=False).cpp_type()}>()"
        for i, (alias, result) in enumerate(
            zip(schema.aliased_return_names(), schema.returns, strict=True)
        )
    ]
    names = f'"aten::{schema.name.name}", "{schema.name.overload_name}"'
    return [
        scope,
        "if (scope.needs_cpu()) [[unlikely]] {",
        f"  const auto results = call_on_cpu({names}, {_names(arguments)});",
        f"  {_return(results)}",
        "}",
    ]


def _own_arguments(group: NativeFunctionsGroup) -> list[Binding]:
    inputs = structured.meta_arguments(group)
    if group.out.structured_inherits:
        schema = group.out.func.schema_order_arguments()
        tensors = {argument.name for argument in schema if argument.type.is_tensor_like()}
        return [argument for argument in inputs if argument.name not in tensors]
    return [*inputs, *structured.out_arguments(group)]


def _structured_body(
    operator: Operator,
    group: NativeFunctionsGroup,
    function: NativeFunction,
    arguments: Sequence[Binding],
) -> list[str]:
    form, given = {
        SchemaKind.functional: ("Functional", []),
        SchemaKind.inplace: ("InPlace", ["self"]),
        SchemaKind.out: ("Out", [argument.name for argument in function.func.arguments.out]),
    }[function.func.kind()]
    kernel = operator.shared_kernel
    base = (
        f"native::structured_{kernel.kernel}" if kernel else f"meta::structured_{meta.name(group)}"
    )
    outputs = structured.out_arguments(group)

    # Later entries win: the results and what meta() has worked out replace the arguments.
    context: list[Binding | Expr] = list(arguments)

    def call(parameters: Sequence[Binding]) -> list[str]:
        return [value.expr for value in translate(context, parameters)]

    check = f"op.meta({', '.join(call(structured.meta_arguments(group)))});"
    if kernel and (precomputed := group.out.precomputed):
        check = f"const auto precomputed = {check}"
        for values in (*precomputed.replace.values(), precomputed.add):
            context += [
                Expr(f"precomputed.{v.name}", structured.argument_type(v, binds=v.name))
                for v in values
            ]
    context += [Expr(f"op.maybe_get_output({i})", out.nctype) for i, out in enumerate(outputs)]

    if kernel:
        compute = f"op.impl({', '.join(call(structured.impl_arguments(group)))});"
    else:
        iterator = ["op"] if group.out.structured_inherits else []
        compute = f"ops::{own_name(operator)}({', '.join(iterator + call(_own_arguments(group)))});"
    finished = [f"op.finish({i})" for i in range(len(outputs))]
    return [
        f"Structured<at::{base}, {len(outputs)}> op({', '.join([f'Form::{form}', *given])});",
        check,
        compute,
        *(f"{value};" for value in finished if given),
        _return(given or finished),
    ]
