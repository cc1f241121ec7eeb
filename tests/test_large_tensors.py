"""Past 2^31 elements, kernels switch to 64-bit indices."""

import pytest
import torch

LENGTH = 2**31 + 1028


@pytest.mark.slow
def test_past_32_bit_indices():
    if torch.vk.get_device_properties().max_buffer_size < LENGTH:
        with pytest.raises(torch.OutOfMemoryError, match="largest buffer"):
            torch.empty(LENGTH, dtype=torch.int8, device="vk")
        return
    values = torch.ones(LENGTH, dtype=torch.int8, device="vk")
    values[torch.tensor([LENGTH - 2], device="vk")] = 5
    doubled = values + values
    assert doubled[-3:].tolist() == [2, 10, 2]
    assert doubled.argmax().item() == LENGTH - 2
    assert doubled.view(-1, 4).t().contiguous()[2, -1].item() == 10
    assert values.sum(dtype=torch.int8).item() == (LENGTH + 4) % 256


@pytest.mark.slow
def test_past_32_bit_byte_offsets():
    rows, columns = 2**21 + 64, 1024
    if torch.vk.get_device_properties().max_buffer_size < 4 * rows * columns:
        pytest.skip("needs buffers of 8 GiB")
    options = {"dtype": torch.float16, "device": "vk"}
    tail = torch.randint(3, (64, columns)).half()
    matrix = torch.cat([torch.zeros(rows - 64, columns, **options), tail.vk()])

    def assert_tail(result, expected):
        assert torch.equal(result[-64:].cpu(), expected) and not result[:-64].any()

    assert_tail(matrix, tail)
    assert_tail(matrix * 2, tail * 2)
    assert_tail(matrix.float(), tail.float())
    assert_tail(matrix.sum(1), tail.sum(1))
    assert torch.equal(matrix.sum(0).cpu(), tail.sum(0))
    assert_tail(matrix[torch.arange(rows, device="vk")], tail)
    weight = torch.randint(2, (columns, columns)).half()
    assert_tail(matrix @ weight.vk(), (tail.float() @ weight.float()).half())

    def convolve(images, kernel):
        return torch.conv2d(images.view(-1, 16, 8, 8), kernel, padding=1)

    kernel = torch.randint(2, (16, 16, 3, 3)).half()
    assert_tail(convolve(matrix, kernel.vk()), convolve(tail.float(), kernel.float()).half())


def test_tensor_above_the_largest_buffer_states_the_limit():
    limit = torch.vk.get_device_properties().max_buffer_size
    with pytest.raises(torch.OutOfMemoryError, match=r"largest buffer.*\d"):
        torch.empty(limit + 1, dtype=torch.int8, device="vk")


def test_64_bit_kernels_on_a_small_tensor():
    # The stride of a dimension of size 1 moves nothing, but does not fit in 32 bits.
    values = torch.arange(12.0).view(1, 3, 4)
    wide = values.to("vk").as_strided((1, 3, 4), (2**33, 4, 1))
    index = torch.tensor([[[3, 0], [1, 1]]])
    assert torch.equal(wide.gather(2, index.to("vk")).cpu(), values.gather(2, index))
    assert torch.equal(torch.bmm(wide, wide.mT).cpu(), torch.bmm(values, values.mT))
    assert torch.equal(torch.max_pool2d(wide, 2).cpu(), torch.max_pool2d(values, 2))
