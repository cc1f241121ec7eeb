"""What Inductor and Dynamo are told about the device."""

import hashlib
from pathlib import Path
from typing import Any

import torch
from torch._dynamo.device_interface import DeviceInterface, register_interface_for_device
from torch._inductor import config
from torch._inductor.codegen import common
from torch._inductor.codegen.simd import SIMDScheduling
from torch._inductor.codegen.wrapper import PythonWrapperCodegen, SubgraphPythonWrapperCodegen
from torch._inductor.custom_graph_pass import CustomGraphModulePass
from torch._inductor.utils import get_fused_kernel_name, get_kernel_metadata
from torch._inductor.virtualized import V

from torch_vk import vk
from torch_vk._inductor import choices, copies, epilogues, flex, recurrent, routes, softmax, tracing
from torch_vk._inductor.kernel import GlslKernel

# It names a file under TORCH_VK_DUMP_DIR.
_LONGEST_NAME = 100


class _Scheduling(SIMDScheduling):
    kernel_type = GlslKernel

    @classmethod
    def get_tiling_and_scores(
        cls, node_schedule: Any, numel: Any, reduction_numel: Any = 1, coalesce_analysis: Any = None
    ) -> Any:
        return cls.create_tiling([numel], [reduction_numel]), None

    def codegen_node(self, node: Any) -> None:
        if call := copies.as_transposing_copy(node):
            node.mark_run()
            V.graph.wrapper_code.writeline(call)
            self.free_buffers_in_scheduler()
        else:
            super().codegen_node(node)

    def define_kernel(self, source: str, node_schedule: Any, kernel: GlslKernel) -> str:
        wrapper = V.graph.wrapper_code
        if source not in wrapper.src_to_kernel:
            operators = get_fused_kernel_name(node_schedule, "original_aten")[:_LONGEST_NAME]
            name = f"vk_{operators}_{wrapper.next_kernel_suffix()}"
            wrapper.src_to_kernel[source] = name
            origins = "\n".join(get_kernel_metadata(node_schedule, wrapper))
            wrapper.define_kernel(name, kernel.definition(operators, source), origins, gpu=False)
        return str(wrapper.src_to_kernel[source])


class _OnDevice(PythonWrapperCodegen):
    def make_allocation(self, name: str, device: torch.device, *rest: Any, **more: Any) -> Any:
        """Inductor drops the index, and selects the device only for the GPUs that it knows."""
        line = super().make_allocation(name, device, *rest, **more)
        return line.replace("device='vk'", f"device=vk_devices[{device.index}]")

    def run_wrapper_ir_passes(self, is_inference: bool) -> None:
        if config.epilogue_fusion:
            self.lines = epilogues.fused_with_products(self.lines)
        super().run_wrapper_ir_passes(is_inference)


class _SubgraphWrapper(_OnDevice, SubgraphPythonWrapperCodegen):
    pass


class _Wrapper(_OnDevice):
    @staticmethod
    def create(is_subgraph: bool, *arguments: Any, **keywords: Any) -> PythonWrapperCodegen:
        return _SubgraphWrapper(*arguments, **keywords) if is_subgraph else _Wrapper()

    def write_header(self) -> None:
        super().write_header()
        names = "Replayed, after_product, assert_size_stride, define_kernel, vk_devices"
        self.header.writeline(f"from torch_vk._inductor.runtime import {names}")

    def generate_end(self, result: Any) -> None:
        if config.triton.cudagraphs and V.graph.device_types == {"vk"}:
            result.writeline("call = Replayed(call)")


class _Routes(CustomGraphModulePass):
    def __call__(self, module: torch.fx.GraphModule) -> None:
        flex.replace_flex_attention(module)
        softmax.take_one_pass(module)
        routes.mark_eager_calls(module)

    def uuid(self) -> bytes:
        """For the key of Inductor's cache: this generator, and the devices under their profile."""
        digest = hashlib.sha256()
        for path in sorted(Path(__file__).parent.glob("*.py")):
            digest.update(path.read_bytes())
        # Asking would open the device, which a program that compiles for the CPU may never use.
        if vk.is_initialized():
            for index in range(vk.device_count()):
                digest.update(repr(vk.get_device_properties(index)).encode())
        return digest.digest()


class _Interface(DeviceInterface):
    device = vk.device  # type: ignore[assignment]
    Event = torch.Event  # type: ignore[assignment]
    Stream = torch.Stream  # type: ignore[assignment]
    current_device = staticmethod(vk.current_device)
    current_stream = staticmethod(vk.current_stream)
    device_count = staticmethod(vk.device_count)
    is_available = staticmethod(vk.is_available)
    is_bf16_supported = staticmethod(vk.is_bf16_supported)
    set_device = staticmethod(vk.set_device)
    synchronize = staticmethod(vk.synchronize)

    class Worker(DeviceInterface.Worker):
        current_device = staticmethod(vk.current_device)
        get_device_properties = staticmethod(vk.get_device_properties)

    @staticmethod
    def get_compute_capability(device: Any = None) -> int:
        return 0


class _DeviceCalls(common.DeviceOpOverrides):
    def synchronize(self) -> str:
        return "torch.vk.synchronize()"

    def set_device(self, device_idx: int) -> str:
        return f"torch.vk.set_device({device_idx})"

    def device_guard(self, device_idx: int) -> str:
        return f"torch.vk.device({device_idx})"


def register() -> None:
    register_interface_for_device("vk", _Interface)
    common.get_device_op_overrides("cpu")  # PyTorch 2.11 loads its own only into an empty table.
    common.register_device_op_overrides("vk", _DeviceCalls())
    common.register_backend_for_device("vk", _Scheduling, _Wrapper, device_custom_pass=_Routes())
    routes.keep_operators_whole()
    choices.change_heuristics()
    tracing.predict_our_layouts()
    tracing.fuse_attention()
    flex.register_shapes()
    recurrent.trace_recurrent_layers()
