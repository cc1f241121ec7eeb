import lightning
import pytest
import torch

from torch_vk.lightning import VkAccelerator


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.line = torch.nn.Linear(2, 1)

    def training_step(self, batch):
        output = self.line(batch)
        self.last = output.detach()
        return output.float().square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("accelerator", "precision", "device", "dtype"),
    [
        ("vk", "32-true", "vk", torch.float32),
        ("auto", "16-mixed", "vk", torch.float16),
        ("gpu", "bf16-mixed", "vk", torch.bfloat16),
        ("cpu", "bf16-mixed", "cpu", torch.bfloat16),
    ],
)
def test_trainer_and_fabric_use_the_device(tmp_path, accelerator, precision, device, dtype):
    model = Regression()
    trainer = lightning.Trainer(
        accelerator=accelerator, precision=precision, max_epochs=1, default_root_dir=tmp_path
    )
    trainer.fit(model, torch.utils.data.DataLoader(torch.ones(40, 2), 2))
    assert (model.last.device.type, model.last.dtype) == (device, dtype)
    assert model.last.abs().max() < 0.02

    fabric = lightning.Fabric(accelerator=accelerator, precision=precision)
    model = Regression()
    wrapped, optimizer = fabric.setup(model.line, model.configure_optimizers())
    model.line.register_forward_hook(lambda _, inputs, output: setattr(model, "last", output))
    for _ in range(20):
        optimizer.zero_grad()
        fabric.backward(wrapped(torch.ones(2, 2, device=fabric.device)).square().mean())
        optimizer.step()
    assert (model.last.device.type, model.last.dtype) == (device, dtype)
    assert model.last.abs().max() < 0.02


@pytest.mark.slow
def test_script_under_the_aliases(command_line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "main.py").write_text("""if True:
        import os, pytorch_lightning as pl, torch

        class Line(pl.LightningModule):
            def __init__(self):
                super().__init__()
                self.line = torch.nn.Linear(2, 1)

            def training_step(self, batch):
                assert batch.is_vk == (self.trainer.accelerator.name() != "cpu")
                return self.line(batch).square().mean()

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), 0.1)

        def train(accelerator, devices):
            torch.manual_seed(0)
            model, batches = Line(), torch.utils.data.DataLoader(torch.randn(8, 2), 8 // devices)
            pl.Trainer(accelerator=accelerator, devices=devices, max_epochs=3).fit(model, batches)
            return model.line.weight.cpu()

        if "LOCAL_RANK" not in os.environ:
            for name in ("mps", "cuda"):
                torch.testing.assert_close(train(name, 1), train("cpu", 1))
        expected = train("cpu", 1)
        torch.testing.assert_close(train("gpu", 2), expected)
    """)
    result = command_line("run", "--cuda", "main.py", TORCH_VK_VISIBLE_DEVICES="0,0")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("devices", [0, 99, [99], "0,99"])
def test_absent_devices_are_refused(devices):
    with pytest.raises(ValueError, match="but there are"):
        VkAccelerator.parse_devices(devices)
