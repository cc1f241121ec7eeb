"""Lets ``torch.compile`` run on "vk", for which Inductor can generate no code.

Its plug-in interface needs a code generator. Told to call operators instead, it still generates
copies, and has by then broken fused operators into slower pieces.
"""

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_leaves


def _uses_vk(graph: torch.fx.GraphModule) -> bool:
    values = tree_leaves([node.meta.get("example_value") for node in graph.graph.nodes])
    return any(isinstance(value, torch.Tensor) and value.device.type == "vk" for value in values)


def run_graphs_as_captured() -> None:
    """Graphs of other devices still go to Inductor."""
    backend: Any = torch._TorchCompileInductorWrapper
    compile_with_inductor = backend.__call__

    @functools.wraps(compile_with_inductor)
    def compile_graph(self: Any, graph: torch.fx.GraphModule, *rest: Any, **keywords: Any) -> Any:
        if _uses_vk(graph):
            return graph.forward
        return compile_with_inductor(self, graph, *rest, **keywords)

    backend.__call__ = compile_graph
