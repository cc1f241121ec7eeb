import pickle

import pytest
import torch

SOURCE = """
// kernel void commented_out(FloatOutput y) {}
kernel void scale(FloatOutput y, FloatInput x, float factor) {
  store(y, thread_index(), factor * load(x, thread_index()));
}

shared int64_t parts[64];
kernel void add_up(int64_t start, const LongInput x, bool negate, HalfOutput total) {
  parts[gl_LocalInvocationID.x] = load(x, thread_index());
  barrier();
  for (int i = 0; i < numel(x); ++i) start += parts[i];
  store(total, 0, float(negate ? -start : start));
}
"""


@pytest.fixture(scope="module")
def library():
    return torch.vk.compile_shader(SOURCE)


def test_kernels_take_strided_tensors_and_numbers(library):
    x, y = torch.arange(1000.0).view(10, 100).vk(), torch.zeros(100, 20, device="vk")
    library.scale(y[:, ::2], x.t(), 2.5)
    assert torch.equal(y[:, ::2], 2.5 * x.t()) and not y[:, 1::2].any()

    total = torch.zeros(1, dtype=torch.float16, device="vk")
    library.add_up(-16, torch.arange(64, device="vk"), True, total, group_size=64)
    assert total.item() == -2000 and not hasattr(library, "commented_out")


def test_a_kernel_pickles_as_its_source(library):
    y = torch.ones(2, device="vk")
    data = pickle.dumps(library.scale)
    pickle.loads(data)(y, y, 3)
    assert y.tolist() == [3, 3] and b"factor * load" in data


def test_doubles():
    source = "kernel void put(DoubleOutput y, double value) { store(y, 0, value); }"
    y = torch.zeros((), dtype=torch.float64, device="vk")
    torch.vk.compile_shader(source).put(y, 0.1)
    assert y.item() == 0.1


def test_access_outside_a_tensor_raises(library):
    room = torch.ones(8, device="vk")
    library.scale(room[:4], room[:4], 3, threads=5)
    with pytest.raises(IndexError, match="scale: index 4 is outside a tensor of 4"):
        torch.vk.synchronize()
    assert room[4:].tolist() == [1] * 4


def test_autograd_notices_the_write(library):
    y = torch.ones(2, device="vk", requires_grad=True).exp()
    library.scale(y, y, 2)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        y.sum().backward()


def test_compile_error_shows_the_line():
    with pytest.raises(SyntaxError, match="undeclared") as error:
        torch.vk.compile_shader(SOURCE.replace("factor * load", "factr * load"))
    assert error.value.lineno == 4 and "factr" in error.value.text


@pytest.mark.parametrize(
    "source", ["void main() {}", "kernel void f(vec4 v) {}", "kernel void f(FloatInput x) {}"]
)
def test_source_without_a_usable_kernel(source):
    with pytest.raises(SyntaxError, match=r"no function|cannot pass|no output"):
        torch.vk.compile_shader(source)


def test_bad_arguments(library):
    x = torch.ones(2, device="vk")
    for arguments in [(x, x), (x, x.cpu(), 1), (x, x.half(), 1), (x, 1, 1), (x, x, "1")]:
        with pytest.raises(TypeError, match="scale"):
            library.scale(*arguments)
    with pytest.raises(ValueError, match="group_size"):
        library.scale(x, x, 1, group_size=2000)


def test_groups_are_held_to_the_limit_of_the_device(run_python):
    code = """
        source = "kernel void count(IntOutput y) { store(y, thread_index(), int(thread_index())); }"
        library, y = torch.vk.compile_shader(source), torch.zeros(512, dtype=torch.int32).vk()
        with pytest.raises(ValueError, match="group_size must be from 1 to 256"):
            library.count(y, group_size=512)
        library.count(y, group_size=256)
        assert y.tolist() == list(range(512))
    """
    run_python(code, TORCH_VK_PROFILE="floor")
