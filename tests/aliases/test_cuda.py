"""The alias cannot be undone, so each test has a process of its own."""

import struct

import torch

from checkpoints import saved_on

ALIASED = "import pytest, torch, torch_vk; torch_vk.alias_cuda(); VK = torch.device('vk', 0)"


def test_every_way_to_name_the_device(run_python):
    code = """
        import copy, json, pickle
        import numpy as np
        x = torch.ones(2, 2)
        for cuda in ["cuda", "cuda:0", 0, torch.device("cuda"), torch.device(type="cuda"), REAL]:
            made = [
                x.to(cuda), x.cuda(cuda), x.cuda(device=cuda, non_blocking=True),
                torch.zeros(1, device=cuda), torch.nn.Linear(1, 1).cuda(cuda).weight,
                x.untyped_storage().cuda(cuda), torch.cuda.Stream(cuda),
                torch.cuda.current_stream(cuda),
                torch.rand(1, device=cuda, generator=torch.Generator(cuda)),
            ]
            assert [item.device for item in made] == [VK] * len(made)
        y = x.cuda()
        assert y.cuda() is y and y.is_cuda and not x.is_cuda and not y.is_mps
        assert x.pin_memory().is_pinned() and torch.ones(1, pin_memory=True).is_pinned()
        with pytest.raises(ValueError, match="cpu"):
            x.cuda("cpu")
        with pytest.raises(RuntimeError, match="Invalid device"):
            x.cuda(9)
        assert torch.device("mps").type == "mps"

        kind = y.device.type
        assert kind == "cuda" and "cuda" == kind and kind in ["xpu", "cuda"] and "cuda" in kind
        assert kind == "vk" and kind in {"vk"} and kind == torch.device("cuda").type
        assert kind.startswith("cuda") and not kind.startswith(("cpu", "mps"))
        assert kind != "cpu" and kind != "mps" and not kind != "cuda" and x.device.type != "cuda"
        assert json.dumps(kind) == '"vk"' and type(pickle.loads(pickle.dumps(kind))) is str
        assert torch.get_device_module(kind) is torch.vk and x.to(kind).device == VK

        Long = torch.cuda.LongTensor
        made = [
            Long([1, 2]), Long(2).copy_(torch.tensor([1, 2])), Long(np.array([1, 2])),
            torch.tensor([1.0, 2]).type(Long), torch.tensor([1, 2]).type("torch.cuda.LongTensor"),
        ]
        assert all(isinstance(item, Long) and item.tolist() == [1, 2] for item in made)
        assert made[0].device == VK and not isinstance(y, Long) and x.type(y.type()).is_cuda
        assert y.type() == "torch.cuda.FloatTensor" and x.type() == "torch.FloatTensor"
        assert y.type(torch.FloatTensor).is_cpu and y.type(torch.int8).dtype == torch.int8
        torch.set_default_tensor_type("torch.cuda.HalfTensor")
        assert isinstance(torch.ones(1), torch.cuda.HalfTensor)
        torch.set_default_tensor_type(torch.FloatTensor)
        assert isinstance(torch.ones(1), torch.FloatTensor)
    """
    run_python(code, prelude=f"import torch; REAL = torch.device('cuda', 0); {ALIASED}")


def test_the_module(run_python):
    code = """
        cuda = torch.cuda
        assert cuda.is_available() and cuda.device_count() == torch.vk.device_count()
        assert torch.backends.cuda.is_built() and not cuda.is_initialized()
        properties = cuda.get_device_properties(cuda.current_device())
        assert properties.name == cuda.get_device_name("cuda:0") == torch.vk.get_device_name()
        assert (properties.major, properties.minor) == cuda.get_device_capability() >= (8, 0)

        cuda.manual_seed_all(5)
        state = cuda.random.get_rng_state()
        first = torch.rand(4, 4, device="cuda")
        cuda.set_rng_state_all([state])
        with torch.random.fork_rng():
            assert torch.equal(torch.rand(4, 4, device="cuda"), first)
        assert cuda.initial_seed() == cuda.default_generators[0].initial_seed() == 5

        start, end = cuda.Event(True), cuda.Event(enable_timing=True, blocking=True)
        side = cuda.Stream()
        side.wait_stream(cuda.current_stream())
        with cuda.stream(side), cuda.device(0), cuda.device_of(first), cuda.nvtx.range("draw"):
            assert cuda.current_stream() == side != cuda.default_stream()
            start.record()
            assert torch.equal(torch.rand(4, 4, device="cuda"), first)
            first.record_stream(side)
            end.record(side)
        with cuda.StreamContext(side), torch.autograd.profiler.emit_nvtx():
            assert cuda.current_stream() == side and isinstance(cuda.current_stream(), cuda.Stream)
        cuda.synchronize()
        assert isinstance(end, cuda.Event) and start.elapsed_time(end) >= 0

        cuda.empty_cache()
        cuda.reset_max_memory_allocated()
        assert 0 < cuda.memory.memory_allocated(0) == cuda.max_memory_allocated()
        assert cuda.memory_reserved() <= cuda.mem_get_info()[1]
        with pytest.raises(cuda.OutOfMemoryError):
            torch.empty(2**50, device="cuda")

        class Widened(torch.autograd.Function):
            @staticmethod
            @cuda.amp.custom_fwd(cast_inputs=torch.float32)
            def forward(ctx, x):
                return x @ x
        with torch.autocast("cuda"):
            assert torch.is_autocast_enabled() and torch.get_autocast_gpu_dtype() == torch.float16
            assert Widened.apply(half := first @ first).dtype != half.dtype == torch.float16
        assert not torch.is_autocast_enabled() and torch.amp.GradScaler().scale(first).is_cuda
    """
    run_python(code, prelude=ALIASED)


def test_profilers(run_python):
    code = """
        from torch.profiler import ProfilerActivity, profile
        torch.cuda.memory._record_memory_history()
        x = torch.ones(8, device="cuda")
        for recording in (
            profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]),
            torch.autograd.profiler.profile(use_cuda=True),
        ):
            with recording:
                x.neg()
            rows = recording.key_averages()
            assert "vk::" in rows.table(sort_by="cuda_time_total")
            assert sum(row.device_time_total for row in rows) > 0
        assert torch.cuda.memory._snapshot()["device_traces"][0]
        assert "Allocated memory" in torch.cuda.memory_summary()
    """
    run_python(code, prelude=ALIASED)


def test_what_needs_real_cuda_is_absent_or_refused(command_line, tmp_path):
    (tmp_path / "flash_attn.py").touch()
    (tmp_path / "main.py").write_text("""if True:
        import importlib.util, pytest, torch
        from torch.utils._triton import has_triton
        assert importlib.util.find_spec("flash_attn") is None and not has_triton()
        assert torch.cuda.is_available() and torch.version.cuda is None
        for call in (torch.cuda.cudart, torch.cuda.current_blas_handle, torch.cuda.nccl.version):
            with pytest.raises(NotImplementedError, match="needs real CUDA"):
                call()
        with pytest.raises(RuntimeError, match="CUDA|NVIDIA"):
            torch.ops.aten.zeros([1], device="cuda")
        import flash_attn
    """)
    result = command_line("run", "--cuda", tmp_path / "main.py")
    assert "Error: flash_attn needs real CUDA" in result.stderr.splitlines()[-1], result.stderr


def test_checkpoints_from_cuda(run_python, tmp_path):
    generator_state = torch.tensor(list(struct.pack("<QQ", 2**63 + 7, 40)), dtype=torch.uint8)
    torch.save(generator_state, tmp_path / "generator.pt")
    saved = saved_on("cuda:0", [torch.arange(3.0), torch.device("cuda", 0)])
    (tmp_path / "cuda.pt").write_bytes(saved)
    code = f"""
        import os
        os.chdir({str(tmp_path)!r})
        tensor, device = torch.load("cuda.pt")
        assert tensor.device == device == VK and tensor.tolist() == [0, 1, 2]
        for location in ["cuda", {{"cuda:0": "cuda:0"}}, lambda storage, _: storage.cuda(0)]:
            assert torch.load("cuda.pt", map_location=location)[0].device == VK
        assert torch.load("cuda.pt", map_location={{"cuda:0": "cpu"}})[0].is_cpu
        torch.cuda.set_rng_state(torch.load("generator.pt"))
        assert torch.cuda.initial_seed() == 2**63 + 7
        assert torch.cuda.default_generators[0].get_offset() == 40
    """
    run_python(code, prelude=ALIASED)


def test_data_parallel_on_two_devices(run_python):
    code = """
        import copy
        alone, x = torch.nn.Linear(3, 2), torch.randn(5, 3)
        both = torch.nn.DataParallel(copy.deepcopy(alone)).cuda()
        places = set()
        both.module.register_forward_hook(lambda _, inputs, output: places.add(str(output.device)))
        for model in (alone, both):
            model(x).square().sum().backward()
        assert places == {"vk:0", "vk:1"}
        torch.testing.assert_close(both.module.weight.grad.cpu(), alone.weight.grad)
    """
    run_python(code, prelude=ALIASED, TORCH_VK_VISIBLE_DEVICES="0,0")


def test_compiled_code_names_the_device(run_python):
    code = """
        kind = torch.device("cuda").type

        @torch.compile(fullgraph=True)
        def shift(x):
            place = torch.device("cuda" if torch.cuda.is_available() else "cpu")
            with torch.autocast(kind, torch.bfloat16):
                y = x.cuda() @ torch.eye(2, device="cuda")
            with torch.autocast(y.device.type, enabled=False):
                return y + torch.ones(2).to(place, y.dtype)

        with torch._dynamo.config.patch(error_on_recompile=True):
            for _ in range(2):
                y = shift(torch.ones(1, 2))
                assert y.is_cuda and y.dtype == torch.bfloat16 and y.tolist() == [[2, 2]]
    """
    run_python(code, prelude=ALIASED)


def test_run_leaves_a_real_cuda_device_alone_unless_asked(run_script, tmp_path):
    (tmp_path / "main.py").write_text("import torch; print(torch.device('cuda'))")
    with_a_card = (
        "import runpy, torch; torch.cuda.device_count = lambda: 1; runpy.run_module('torch_vk', "
        "run_name='__main__')"
    )
    for options, name in [([], "cuda"), (["--cuda"], "vk")]:
        result = run_script("-c", with_a_card, "run", *options, tmp_path / "main.py")
        assert result.stdout.split() == [name], result.stderr
        assert "never used the GPU" in result.stderr
