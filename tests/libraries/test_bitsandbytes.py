import copy

import bitsandbytes as bnb
import peft
import pytest
import torch
import transformers

from closeness import assert_close
from parity import launches, sample


@pytest.mark.parametrize(("kind", "nested"), [("nf4", True), ("fp4", False)])
def test_layer_of_four_bits_multiplies_in_place(kind, nested):
    weight = sample(24, 128).vk()
    layer = bnb.nn.Linear4bit(128, 24, quant_type=kind, compress_statistics=nested)
    layer.weight.data.copy_(weight)
    layer.vk()
    state = copy.deepcopy(layer.weight.quant_state)
    state.to("cpu")
    expanded = bnb.functional.dequantize_4bit(layer.weight.data.cpu(), state)
    assert 0 < (expanded - weight.cpu()).norm() < 0.15 * weight.norm().item()
    for rows in (1, 20):
        x = sample(1, rows, 128)
        assert_close(layer(x.vk()).detach().cpu(), x @ expanded.T + layer.bias.detach().cpu(), 2e-5)
        assert sum("matrix/" not in name for name in launches(layer, x.vk())) == nested


def test_qlora_matches_the_cpu(tmp_path):
    sizes = {"vocab_size": 32, "hidden_size": 64, "intermediate_size": 128}
    config = transformers.LlamaConfig(**sizes, num_hidden_layers=1, num_attention_heads=2)
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path)
    four_bits = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    tokens = torch.randint(32, (2, 6))

    def gradients(device):
        model = transformers.AutoModelForCausalLM.from_pretrained(
            tmp_path, quantization_config=four_bits, device_map=device
        )
        assert model.model.layers[0].mlp.up_proj.weight.dtype == torch.uint8
        model = peft.get_peft_model(model, peft.LoraConfig(target_modules="all-linear")).train()
        learnt = [weight for weight in model.parameters() if weight.requires_grad]
        torch.manual_seed(0)
        for weight in learnt:
            weight.data.copy_(sample(*weight.shape) / 10)
        model(tokens.to(device), labels=tokens.to(device)).loss.backward()
        return [weight.grad.cpu() for weight in learnt]

    torch.testing.assert_close(gradients("vk"), gradients("cpu"))


@pytest.mark.parametrize("name", ["AdamW8bit", "Lion8bit", "AdamW32bit"])
def test_optimizers(name):
    start, grads = sample(4200), sample(3, 4200)

    def moves(device):
        weight = start.to(device, copy=True).requires_grad_()
        optimizer = getattr(bnb.optim, name)([weight], lr=0.1)
        for grad in grads:
            weight.grad = grad.to(device, copy=True)
            optimizer.step()
        assert (optimizer.state[weight]["state1"].dtype == torch.uint8) == name.endswith("8bit")
        return weight.detach().cpu() - start

    # The CPU's own kernel rounds some states to the next level.
    assert (moves("vk") - moves("cpu")).abs().median() < 1e-6
    assert (moves("vk") - moves("cpu")).norm() < 0.05 * moves("cpu").norm()
