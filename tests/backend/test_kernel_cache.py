import subprocess

import torch

COMPUTE = "assert (torch.tensor([1.0, 2.0]).to('vk') * 2).tolist() == [2, 4]"


def test_disk_cache_is_filled_reused_and_repaired(run_python, tmp_path):
    run_python(COMPUTE, TORCH_VK_CACHE_DIR=tmp_path)
    contents = {file: file.read_bytes() for file in tmp_path.iterdir()}
    written = {file: file.stat().st_mtime_ns for file in contents}
    assert {file.suffix for file in contents} == {".kernel", ".pipeline"}

    run_python(COMPUTE, TORCH_VK_CACHE_DIR=tmp_path)
    assert {file: file.stat().st_mtime_ns for file in tmp_path.iterdir()} == written

    for file, content in contents.items():
        file.write_bytes(content[:-8])
    run_python(COMPUTE, TORCH_VK_CACHE_DIR=tmp_path)
    for file, content in contents.items():  # a driver need not write the same bytes twice
        repaired = file.read_bytes()
        assert repaired == content if file.suffix == ".kernel" else repaired != content[:-8]


def test_a_dumped_kernel_is_whole(run_python, tmp_path):
    run_python(COMPUTE, TORCH_VK_DUMP_DIR=tmp_path)
    (kernel,) = tmp_path.glob("elementwise-*.comp")
    assert "#define FUNCTION op_mul" in kernel.read_text()
    command = ["glslang", "--target-env", "vulkan1.2", "-I.", kernel.name]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_changing_shapes_and_scalars_compiles_nothing():
    def compute(size):
        x = torch.randn(size, size + 2).to("vk")
        (x * size + x[0]).relu().softmax(1).sum(0)
        x @ x.t()

    compute(33)
    compiled = torch.ops.torch_vk.kernel_count()
    assert compiled > 0
    for size in range(35, 60, 2):
        compute(size)
    assert torch.ops.torch_vk.kernel_count() == compiled
