import torch

COMPUTE = "assert (torch.tensor([1.0, 2.0]).to('vk') * 2).tolist() == [2, 4]"


def test_disk_cache_is_filled_reused_and_repaired(run_python, tmp_path):
    run_python(COMPUTE, TORCH_VK_CACHE_DIR=tmp_path)
    contents = {file: file.read_bytes() for file in tmp_path.iterdir()}
    written = {file: file.stat().st_mtime_ns for file in contents}
    assert contents

    run_python(COMPUTE, TORCH_VK_CACHE_DIR=tmp_path)
    assert {file: file.stat().st_mtime_ns for file in tmp_path.iterdir()} == written

    for file, content in contents.items():
        file.write_bytes(content[:-8])
    run_python(COMPUTE, TORCH_VK_CACHE_DIR=tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == contents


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
