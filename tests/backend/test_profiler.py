import torch
from torch.profiler import ProfilerActivity, profile


def test_each_kernel_has_its_gpu_time():
    values = torch.ones(256, 256, device="vk")
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]) as recording:
        for _ in range(40):
            values.mm(values).neg()
    averages = recording.key_averages()
    kernels = {row.key: row for row in averages if row.key.startswith("vk::")}
    assert kernels["vk::elementwise/elementwise.comp<Float>"].count == 40
    assert any("matrix/" in name for name in kernels)
    assert all(row.device_time_total > 0 for row in kernels.values())
    assert "Self VK" in averages.table(sort_by="self_device_time_total")
