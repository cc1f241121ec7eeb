"""What each operator does about an input that overlaps an output; see src/backend/overlap.h.

The lists say where the CPU raises. An entry is an operator's name without its overload or trailing
underscore, and after a dot any one argument that it is limited to.
"""

from torchgen.model import NativeFunction, SchemaKind

from codegen.catalog import Operator

LISTED = {
    "Copy": "index_fill.value ldexp.other masked_fill.value mvlgamma tril.self triu.self",
    "Refuse": """
        addr.vec1 addr.vec2 cat gather.self index index_add index_copy index_fill index_reduce
        index_select kthvalue linalg_cross masked_select max.self min.self mode nonzero
        nonzero_static put scatter scatter_add scatter_reduce searchsorted.sorter take topk""",
    "RefusePartial": """
        bernoulli.self binary_cross_entropy binary_cross_entropy_backward gather.index
        huber_loss huber_loss_backward linalg_solve_triangular.B linalg_vector_norm
        median mse_loss nanmedian normal smooth_l1_loss sort triangular_solve.self""",
    # Beyond those that PyTorch tags so, or builds on its iterator.
    "Pointwise": """
        complex floor_divide hardswish hardtanh hardtanh_backward log_sigmoid_backward masked_fill
        mse_loss_backward polar rshift smooth_l1_loss_backward where""",
    "InPlace": "addbmm.self addr.self",
}
POLICIES = {entry: policy for policy, entries in LISTED.items() for entry in entries.split()}
# These overloads are exceptions to their operators' entries.
COPYING = {"max.unary_out", "min.unary_out"}
# In place, these write one value, and so need no order.
FILLING = {"masked_fill", "tril", "triu"}
# Its policy depends on the indices, so it applies that itself.
UNGUARDED = {"_index_put_impl_"}


def _default_policy(operator: Operator, function: NativeFunction) -> str:
    iterated = operator.group is not None and operator.group.out.structured_inherits is not None
    pointwise = iterated or "pointwise" in function.tags
    return POLICIES.get(function.root_name, "Pointwise" if pointwise else "Copy")


def policy(operator: Operator, function: NativeFunction, argument: str) -> str:
    """The name of an OnOverlap."""
    if str(function.func.name) in COPYING:
        return "Copy"
    if listed := POLICIES.get(f"{function.root_name}.{argument}"):
        return listed
    default = _default_policy(operator, function)
    has_in_place_form = operator.group is not None and operator.group.inplace is not None
    if argument == "self" and has_in_place_form and default != "Pointwise":
        return "InPlace"
    return default


def unshared_outputs(operator: Operator, function: NativeFunction) -> list[str]:
    """The outputs whose elements must not share memory. A scatter combines those that do."""
    if function.func.kind() is not SchemaKind.inplace:
        return [argument.name for argument in function.func.arguments.out]
    default = _default_policy(operator, function)
    computes = default == "Pointwise" or (operator.group is not None and default != "Refuse")
    return ["self"] if computes and function.root_name not in FILLING else []
