import subprocess

import pytest

from tools.check_metal import find_faults, find_type_error

KERNEL = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(binding = 0) buffer Data {{ float v[]; }};
void main() {{ {} }}
"""


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("v[0] *= v[1];", None),
        ("v[0] = float(sqrt(double(v[1])));", "needs the SPIR-V capability 10"),
        ("v[0] = subgroupAdd(v[1]);", None),
        ("v[0] = float(subgroupAdd(i64vec2(v[1])).x);", "has a subgroup operation on 64 bits"),
        ("precise float x = v[0] * v[1]; v[0] = x;", "its Metal holds 'optnone'"),
    ],
)
def test_what_metal_cannot_take_is_found(tmp_path, body, fault):
    (tmp_path / "kernel.comp").write_text(KERNEL.format(body))
    subprocess.run(
        ["glslang", "-V", "--target-env", "vulkan1.2", "kernel.comp"], cwd=tmp_path, check=True
    )
    spirv = (tmp_path / "comp.spv").read_bytes()
    whole, cut = find_faults([spirv, spirv[:-4]])
    assert whole == fault and cut is not None


@pytest.mark.parametrize(
    ("body", "is_wrong"),
    [("float2 v = float2(w.xy);", False), ("float4 v = w;", True), ("fast::min(1.0, w.x);", True)],
)
def test_type_error_in_metal_is_found(body, is_wrong):
    kernels = "kernel void main0(int4 w) {}", f"kernel void main0(int4 w) {{ {body} }}"
    assert bool(find_type_error(*kernels)) == is_wrong
