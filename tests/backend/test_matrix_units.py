"""The kernels for matrix units that the software driver lacks at least compile to valid SPIR-V."""

import subprocess

from tools.check_metal import VALIDATE, read_kernels

PROGRAM = """
import pytest, torch, torch_vk
import torch.nn.functional as F
from failure_layer import load_failure_layer

load_failure_layer()("vkCreateShaderModule", -1, 2**62)
assert torch.vk.get_device_properties().has_bfloat16_matrices
torch.ops.torch_vk.set_tuning({"compute_units": 1, "large_terms": 0}, software=False)
torch.set_float32_matmul_precision("high")

def compiles(function, *shapes, dtype):
    with pytest.raises(RuntimeError, match="the Vulkan driver failed to build"):
        function(*(torch.empty(shape, dtype=dtype, device="vk") for shape in shapes)).cpu()

def attention_backward(x):
    rows = torch.empty(x.shape[:3], device="vk")
    arguments = [x, x, x, x, None, [True] * 3 + [False], x, rows, None, None, 0, 0, 0, False]
    backward = torch.ops.aten._scaled_dot_product_fused_attention_overrideable_backward
    return backward(*arguments, None, None)[1]

for dtype in (torch.float16, torch.bfloat16, torch.float32):
    for m, n in [(32, 32), (64, 128), (128, 64), (256, 256), (2048, 64)]:
        compiles(torch.mm, (m, 128), (128, n), dtype=dtype)
    compiles(lambda a, b: a.T @ b.T, (128, 255), (256, 128), dtype=dtype)
    compiles(F.conv2d, (2, 32, 18, 18), (64, 32, 3, 3), dtype=dtype)
for rows, columns in [(256, 128), (128, 256)]:
    tile = {"gemm_tile_rows": rows, "gemm_tile_columns": columns, "gemm_tile_depth": 32}
    torch.ops.torch_vk.set_tuning(tile, software=False)
    compiles(torch.mm, (512, 128), (128, 512), dtype=torch.bfloat16)
# No kernel can ask this driver for the layout of its matrices.
torch.ops.torch_vk.set_tuning({"compute_units": 1, "attention_scores_in_registers": 0}, False)
for dtype in (torch.float16, torch.bfloat16):
    for head in (32, 64, 128):
        shape = (1, 2, 128, head)
        compiles(lambda x: F.scaled_dot_product_attention(x, x, x), shape, dtype=dtype)
        compiles(attention_backward, shape, dtype=dtype)
"""


def test_kernels_of_a_large_gpu_compile(run_script, tmp_path):
    variables = {
        "TORCH_VK_LAYER_DISGUISE": "matrices",
        "TORCH_VK_VALIDATE": 0,
        "TORCH_VK_PROFILE": "",
    }
    code = f"{PROGRAM}\nimport os; os._exit(0)  # with many faults untold"
    result = run_script("-c", code, TORCH_VK_CACHE_DIR=tmp_path, **variables)
    assert result.returncode == 0, result.stderr
    kernels = read_kernels(tmp_path)
    assert sum("flash/grad_key_value" in name for name in kernels.values()) >= 6
    for spirv, name in kernels.items():
        assert subprocess.run(VALIDATE, input=spirv).returncode == 0, name
