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
    ("precision", "dtype"),
    [("32-true", torch.float32), ("16-mixed", torch.float16), ("bf16-mixed", torch.bfloat16)],
)
def test_trainer_uses_the_device(tmp_path, precision, dtype):
    model = Regression()
    trainer = lightning.Trainer(
        accelerator="vk", precision=precision, max_epochs=1, default_root_dir=tmp_path
    )
    trainer.fit(model, torch.utils.data.DataLoader(torch.ones(40, 2), 2))
    assert (model.last.device.type, model.last.dtype) == ("vk", dtype)
    assert model.last.abs().max() < 0.02


@pytest.mark.parametrize("devices", [0, 99, [99], "0,99"])
def test_absent_devices_are_refused(devices):
    with pytest.raises(ValueError, match="but there are"):
        VkAccelerator.parse_devices(devices)
