import textwrap

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import torch_vk

BREAK = """
import pytest, torch, torch_vk
library = torch.library.Library("aten", "IMPL")
library.impl("cumsum", lambda x, *_, **__: x.clone(), "PrivateUse1")
library.impl("tanh_backward", lambda grad, y: grad * (1.001 - y * y), "PrivateUse1")
library.impl("neg_", lambda x: x, "PrivateUse1")
"""


@pytest.mark.parametrize(
    "precision", [None, torch.float16, pytest.param(torch.bfloat16, marks=pytest.mark.slow)]
)
def test_right_training_passes_unchanged(precision):
    def train():
        torch.manual_seed(0)
        see = nn.Sequential(
            nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(2), nn.Dropout(0.1)
        )
        model = nn.ModuleList([see, nn.LSTM(8, 8, batch_first=True)]).vk()
        optimizer = torch.optim.AdamW(model.parameters())
        with torch.autocast("vk", precision, enabled=precision is not None):
            x = model[1](see(torch.randn(4, 3, 8, 8, device="vk")).flatten(2).mT)[0][:, None]
            x = F.scaled_dot_product_attention(x, x, x, is_causal=True).mean((1, 2))
            loss = F.cross_entropy(F.logsigmoid(x), x.topk(1).indices[:, 0])
        loss.backward()
        optimizer.step()
        return [parameter.grad.cpu() for parameter in model.parameters()]

    with torch_vk.compare_with_cpu() as comparison:
        watched = train()
    assert comparison.compared > 30 and "torch.ops.aten.randn.default" in comparison.skipped
    assert not comparison.skipped & {"torch.lstm", "torch.ops.aten.convolution_backward.default"}
    torch.testing.assert_close(watched, train(), rtol=0, atol=0.03 if precision else 1e-5)


def test_bad_index_raises_at_its_line():
    values, index = torch.ones(3, device="vk"), torch.tensor([7], device="vk")
    with torch_vk.compare_with_cpu(), pytest.raises(IndexError):
        values[index]


def test_wrong_operator_is_reported_and_reproduced(run_python):
    code = """
        import runpy
        x = torch.arange(12.0).view(3, 4).vk().t()[1:]
        with torch_vk.compare_with_cpu():
            for wrong, name in ((lambda: (x + 0).neg_(), "neg_"), (lambda: x.cumsum(0), "cumsum")):
                with pytest.raises(torch_vk.MismatchError, match=f"aten.{name}.default") as found:
                    wrong()
        assert "float32[3, 3] on vk:0, strides (1, 4), offset 1" in str(found.value)
        assert "at [1, 0], vk has 2.0 and the CPU 3.0" in str(found.value)
        with pytest.raises(torch_vk.MismatchError, match="vk has 2.0 and the CPU 3.0"):
            runpy.run_path(str(found.value.script))
    """
    run_python(code, prelude=BREAK)


def test_wrong_layer_gradient_is_reported(run_python):
    code = """
        library.impl("_thnn_fused_gru_cell_backward", lambda grad, saved, _: (
            grad.repeat(1, 3), grad.repeat(1, 3), grad, None, None), "PrivateUse1")
        cell = torch.nn.GRUCell(2, 2, bias=False).vk()
        with torch_vk.compare_with_cpu(), pytest.raises(AssertionError, match="torch.gru_cell"):
            cell(torch.ones(1, 2, device="vk"))
    """
    run_python(code, prelude=BREAK)


def test_run_compare_names_the_line_of_a_wrong_gradient(command_line, tmp_path):
    script = tmp_path / "train.py"
    program = """
        x = torch.linspace(-1, 1, 9, device="mps", requires_grad=True)
        y = torch.tanh(x)
        y.sum().backward()
    """
    script.write_text(BREAK + textwrap.dedent(program))
    result = command_line("run", "--compare", script, TMPDIR=tmp_path)
    report = result.stderr.partition("MismatchError: ")[2]
    assert result.returncode == 1 and "calls matched the CPU" in result.stderr
    assert "aten.tanh_backward" in report and "y = torch.tanh(x)" in report
