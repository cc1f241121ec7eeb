"""The slow tests download pretrained weights."""

import copy
from pathlib import Path

import diffusers
import peft
import pytest
import safetensors.torch
import torch
import transformers

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(run_script):
    def run(name, *arguments):
        result = run_script(EXAMPLES / name, *arguments, TORCH_VK_FALLBACK="error")
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def tiny_llama():
    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 16}
    config = transformers.LlamaConfig(**sizes, num_hidden_layers=2, num_attention_heads=2)
    return transformers.LlamaForCausalLM(config).eval()


def test_safetensors_loads_onto_the_device(tmp_path):
    path = tmp_path / "model.safetensors"
    tensors = {"weight": torch.randn(3, 4).bfloat16().vk(), "steps": torch.tensor([7]).vk()}
    safetensors.torch.save_file(tensors, path)
    for device in ("vk", "vk:0", torch.device("vk")):
        torch.testing.assert_close(safetensors.torch.load_file(path, device=device), tensors)
    with safetensors.safe_open(path, framework="pt", device="vk") as file:
        assert file.get_slice("weight").get_shape() == [3, 4]
        torch.testing.assert_close(file.get_slice("weight")[1:], tensors["weight"][1:])
    assert safetensors.torch.load_file(path)["steps"].is_cpu


def test_hooks_serve_libraries_that_were_imported_first(run_python, tmp_path):
    safetensors.torch.save_file({"steps": torch.tensor([7])}, path := tmp_path / "a.safetensors")
    code = f"""
        torch_vk.alias_mps()
        torch_vk.alias_cuda()
        for device in ("vk", "mps", "cuda:0", 0):
            steps = load_file("{path}", device=device)["steps"]
            assert steps.is_vk and steps == 7
    """
    run_python(code, prelude="from safetensors.torch import load_file; import torch_vk")


def test_peft_adapter_loads_and_trains(tmp_path):
    base, tokens = tiny_llama(), torch.randint(32, (2, 6))
    config = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    peft.get_peft_model(copy.deepcopy(base), config).save_pretrained(tmp_path)

    def gradients(tokens):
        device = str(tokens.device)
        model = peft.PeftModel.from_pretrained(
            copy.deepcopy(base).to(device), tmp_path, is_trainable=True, torch_device=device
        )
        model(tokens, labels=tokens).loss.backward()
        return [weight.grad for weight in model.parameters() if weight.requires_grad]

    torch.testing.assert_close(
        gradients(tokens.vk()), [gradient.vk() for gradient in gradients(tokens)]
    )


def test_replayed_model_generates_the_same_tokens_with_a_static_cache():
    model, prompt = tiny_llama().vk(), torch.randint(32, (1, 5), device="vk")
    options = {"min_new_tokens": 12, "max_new_tokens": 12, "do_sample": False}
    wanted = model.generate(prompt, **options).tolist()
    model.forward = torch.compile(model.forward, mode="reduce-overhead", fullgraph=True)
    for _ in range(2):
        assert model.generate(prompt, cache_implementation="static", **options).tolist() == wanted


def test_pretrained_weights_load_onto_the_device(tmp_path):
    (model := tiny_llama()).save_pretrained(tmp_path)
    for place in ("vk", "auto"):
        loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, device_map=place)
        assert loaded.device.type == "vk"
        torch.testing.assert_close(loaded.cpu().state_dict(), model.state_dict())


@pytest.mark.parametrize(
    "device", ["vk", *(pytest.param(x, marks=pytest.mark.slow) for x in ("mps", "cuda"))]
)
def test_offloaded_cache(run_python, tmp_path, device):
    tiny_llama().save_pretrained(tmp_path)
    code = f"""
        import transformers
        model = transformers.AutoModelForCausalLM.from_pretrained("{tmp_path}")
        prompt, options = torch.randint(32, (2, 5)), dict(min_new_tokens=4, max_new_tokens=4)
        expected = model.generate(prompt, **options)
        actual = model.to("{device}").generate(
            prompt.to("{device}"), cache_implementation="offloaded", return_dict_in_generate=True,
            **options)
        assert actual.sequences.is_vk and torch.equal(actual.sequences.cpu(), expected)
        assert any(layer.keys.is_cpu for layer in actual.past_key_values.layers)
    """
    run_python(code, TORCH_VK_FALLBACK="error", **{f"TORCH_VK_ALIAS_{device.upper()}": 1})


@pytest.mark.filterwarnings("ignore")
def test_diffusion_pipeline_draws_the_image_of_the_cpu():
    unet = diffusers.UNet2DModel(
        sample_size=8,
        block_out_channels=(8, 8),
        layers_per_block=1,
        norm_num_groups=2,
        down_block_types=("DownBlock2D", "AttnDownBlock2D"),
        up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    )
    pipeline = diffusers.DDIMPipeline(unet, diffusers.DDIMScheduler())

    def draw(device):
        options = {"generator": torch.Generator().manual_seed(0), "output_type": "np"}
        return pipeline.to(device)(num_inference_steps=3, **options).images

    torch.testing.assert_close(draw("cpu"), draw("vk"), rtol=0, atol=1e-3)
    assert unet.device.type == "vk"


@pytest.mark.parametrize("aliased", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_trainer(run_python, tmp_path, aliased):
    code = f"""
        from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments
        rows = [dict(input_ids=row, labels=row) for row in torch.randint(16, (8, 8))]

        def train(dropout=0.0, resume=None, **options):
            torch.manual_seed(0)
            model = GPT2LMHeadModel(GPT2Config(
                vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=2, resid_pdrop=dropout,
                embd_pdrop=0, attn_pdrop=0))
            seen = set()
            model.lm_head.register_forward_hook(
                lambda _, inputs, output: seen.add((output.is_vk, output.dtype)))
            arguments = TrainingArguments(
                "{tmp_path}", max_steps=4, save_steps=2, per_device_train_batch_size=2,
                learning_rate=1e-2, **options)
            Trainer(model, arguments, train_dataset=rows).train(resume_from_checkpoint=resume)
            return seen, model.lm_head.weight.cpu()

        seen, weight = train()
        assert seen == {{(True, torch.float32)}}
        whole_run = train(dropout=0.5)[1]
        assert torch.equal(train(dropout=0.5, resume="{tmp_path}/checkpoint-2")[1], whole_run)
        assert train(bf16=True)[0] == {{(True, torch.bfloat16)}}
        assert train(fp16=True)[0] == {{(True, torch.float16)}}
        seen, expected = train(use_cpu=True)
        assert seen == {{(False, torch.float32)}}
        torch.testing.assert_close(weight, expected, rtol=0, atol=1e-4)
    """
    aliases = {"TORCH_VK_ALIAS_MPS": aliased, "TORCH_VK_ALIAS_CUDA": aliased}
    run_python(code, TORCH_VK_FALLBACK="error", **aliases)


@pytest.mark.slow
def test_gpt2_gives_the_greedy_text_of_the_cpu(run_example):
    text = run_example("generate_text.py", "--tokens=12")
    assert len(text.split()) > 12
    assert text == run_example("generate_text.py", "--tokens=12", "--device=cpu")


@pytest.mark.slow
def test_image_fine_tuning(run_example):
    assert float(run_example("finetune_images.py", "--steps=50").split()[-1]) > 0.7


@pytest.mark.slow
def test_vit_matches_the_cpu():
    model = transformers.AutoModelForImageClassification.from_pretrained(
        "google/vit-base-patch16-224"
    )
    image = torch.rand(1, 3, 224, 224) * 2 - 1
    with torch.inference_mode():
        expected = model(image).logits
        actual = model.vk()(image.vk()).logits
    torch.testing.assert_close(actual.cpu(), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
def test_whisper_matches_the_cpu():
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    extract = transformers.WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
    chirp = torch.linspace(0, 90, 32000).square().sin().numpy()
    features = extract(chirp, sampling_rate=16000, return_tensors="pt").input_features

    def transcribe(device):
        options = {"language": "en", "return_dict_in_generate": True, "output_logits": True}
        result = model.to(device).generate(features.to(device), max_new_tokens=5, **options)
        return result.sequences.cpu(), torch.stack(result.logits).cpu()

    torch.testing.assert_close(transcribe("vk"), transcribe("cpu"), rtol=1e-3, atol=1e-3)


@pytest.mark.slow
def test_trainer_fine_tunes_distilbert(run_python, tmp_path):
    code = f"""
        import transformers
        name = "distilbert/distilbert-base-uncased"
        encode = transformers.AutoTokenizer.from_pretrained(name)
        texts = ["a dull film", "a great film", "a bad meal", "a fine meal"]
        data = [dict(encode(text), labels=number % 2) for number, text in enumerate(texts)]
        transformers.set_seed(0)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
        arguments = transformers.TrainingArguments(
            "{tmp_path}", max_steps=8, learning_rate=1e-4, save_steps=8, report_to="none")
        trainer = transformers.Trainer(model, arguments, train_dataset=data)
        before = trainer.evaluate(data)["eval_loss"]
        trainer.train()
        assert trainer.evaluate(data)["eval_loss"] < 0.8 * before and model.device.type == "vk"
    """
    run_python(code, TORCH_VK_FALLBACK="error")


def test_accelerate_finds_the_device(run_python):
    code = """
        import accelerate
        accelerator = accelerate.Accelerator()
        model = torch.nn.Linear(2, 1)
        model, optimizer, batches = accelerator.prepare(
            model, torch.optim.SGD(model.parameters(), 0.1),
            torch.utils.data.DataLoader(torch.ones(40, 2), 2))
        for batch in batches:
            optimizer.zero_grad()
            accelerator.backward(loss := model(batch).square().mean())
            optimizer.step()
        assert loss.device.type == "vk" and loss < 1e-6
    """
    run_python(code, TORCH_VK_FALLBACK="error")
