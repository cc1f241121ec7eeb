"""Tiny random Transformers models give the CPU's outputs and gradients. Nothing is downloaded."""

import copy

import pytest
import torch
import transformers

pytestmark = pytest.mark.filterwarnings("ignore")

TOLERANCE = 2e-4
QUICK = {"mixtral", "t5"}
# A configuration takes those of these settings that it knows.
TINY = {
    name: value
    for value, names in {
        0: "pad_token_id",
        1: "bos_token_id decoder_start_token_id first_k_dense_replace n_group topk_group n_groups",
        2: """eos_token_id num_hidden_layers num_layers n_layer n_layers encoder_layers
              decoder_layers num_decoder_layers num_key_value_heads num_experts_per_tok moe_k""",
        4: """num_attention_heads num_heads n_head n_heads encoder_attention_heads
              decoder_attention_heads num_experts num_local_experts n_routed_experts moe_num_experts
              sliding_window""",
        8: "head_dim d_kv qk_rope_head_dim qk_nope_head_dim v_head_dim state_size patch_size",
        16: "moe_intermediate_size shared_expert_intermediate_size kv_lora_rank q_lora_rank",
        32: "hidden_size d_model n_embd dim embedding_size image_size",
        48: "intermediate_size d_ff ffn_dim encoder_ffn_dim decoder_ffn_dim hidden_dim",
        64: "vocab_size max_position_embeddings n_positions",
    }.items()
    for name in names.split()
} | {"output_router_logits": True}


def text():
    """Two sequences, of which one is padded."""
    ids, mask = torch.randint(3, 64, (2, 12)), torch.ones(2, 12, dtype=torch.int64)
    mask[1, 9:] = 0
    return {"input_ids": ids, "attention_mask": mask}


def target():
    return {"decoder_input_ids": torch.randint(3, 64, (2, 7))}


def images():
    return {"pixel_values": torch.randn(2, 3, 32, 32)}


def waveforms():
    return {"input_values": torch.randn(2, 400)}


def spectrograms():
    return {"input_features": torch.randn(2, 16, 24)}


LATENT = {"num_key_value_heads": 4}
HYBRID = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 8, "mamba_chunk_size": 8}
GATED_DELTA = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
MIXTURES_OF_EXPERTS = {
    "mixtral": {},
    "gpt_oss": {},
    "granitemoe": {},
    "granitemoeshared": {"shared_intermediate_size": 16},
    "granitemoehybrid": HYBRID | {"layer_types": ["mamba", "attention"]},
    "qwen2_moe": {},
    "qwen3_moe": {},
    "qwen3_next": GATED_DELTA,
    "deepseek_v2": LATENT,
    "deepseek_v3": LATENT | {"n_group": 2},
    "olmoe": {},
    "phimoe": {},
    "glm4_moe": {},
    "ernie4_5_moe": {},
    "hunyuan_v1_moe": {"moe_topk": 2},
    "minimax": {"block_size": 8},
    "minimax_m2": {},
    "dots1": {"n_shared_experts": 1},
    "flex_olmo": {},
    "jetmoe": {"kv_channels": 8},
    "llama4_text": {"intermediate_size_mlp": 48},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"], "num_dense_layers": 1},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
}
DECODERS = {
    "gpt2": {},
    "gpt_neox": {},
    "gptj": {"rotary_dim": 4},
    "opt": {"word_embed_proj_dim": 16},
    "bloom": {},
    "falcon": {},
    "mpt": {},
    "llama": {},
    "mistral": {},
    "qwen3": {},
    "gemma2": {},
    "gemma3_text": {},
    "phi3": {},
    "olmo2": {},
    "cohere2": {},
    "starcoder2": {},
}
STATE_SPACE = {
    "mamba": {},
    "mamba2": {"head_dim": 16, "chunk_size": 8},
    "falcon_mamba": {},
    "bamba": HYBRID | {"attn_layer_indices": [1]},
    "rwkv": {"use_cache": False, "rescale_every": 0},
    "recurrent_gemma": {"block_types": ["recurrent", "attention"]},
}
ENCODERS = {
    "bert": {},
    "albert": {},
    "distilbert": {},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "modernbert": {"local_attention": 4, "cls_token_id": 1, "sep_token_id": 2},
    "longformer": {"attention_window": 4},
    "convbert": {},
    "fnet": {},
}
ENCODER_DECODERS = {
    "t5": {},
    "bart": {},
    "pegasus": {},
    "longt5": {"local_radius": 3},
    "switch_transformers": {"num_sparse_encoder_layers": 1, "num_sparse_decoder_layers": 1},
    "nllb-moe": {"encoder_sparse_step": 2, "decoder_sparse_step": 2},
}
STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
VISION = {
    "vit": {},
    "beit": {"use_relative_position_bias": True},
    "dinov2": {"image_size": 48},
    "swin": {"embed_dim": 8, "depths": [2, 1], "num_heads": [2, 4], "window_size": 2},
    "convnext": STAGES | {"num_stages": 2, "patch_size": 4},
    "resnet": STAGES,
    "mobilenet_v2": {"depth_multiplier": 0.25},
    "poolformer": STAGES | {"num_encoder_blocks": 2},
}
FRONT_END = {
    "conv_dim": [16, 16],
    "conv_kernel": [10, 3],
    "conv_stride": [5, 4],
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
SPEECH = dict.fromkeys(["wav2vec2", "hubert", "wavlm", "wav2vec2-conformer"], FRONT_END)
TRANSCRIBERS = {"whisper": {"num_mel_bins": 16, "max_source_positions": 12}}

FAMILIES = [
    (transformers.AutoModelForCausalLM, [text], MIXTURES_OF_EXPERTS | DECODERS | STATE_SPACE),
    (transformers.AutoModelForMaskedLM, [text], ENCODERS),
    (transformers.AutoModelForSeq2SeqLM, [text, target], ENCODER_DECODERS),
    (transformers.AutoModelForImageClassification, [images], VISION),
    (transformers.AutoModelForCTC, [waveforms], SPEECH),
    (transformers.AutoModelForSpeechSeq2Seq, [spectrograms, target], TRANSCRIBERS),
]
ARCHITECTURES = [
    pytest.param(
        name, settings, head, inputs, id=name, marks=[pytest.mark.slow] * (name not in QUICK)
    )
    for head, inputs, members in FAMILIES
    for name, settings in members.items()
]


def tiny_model(name, settings, head):
    known = transformers.AutoConfig.for_model(name).to_dict()
    shrunk = {key: value for key, value in TINY.items() if key in known}
    model = head.from_config(transformers.AutoConfig.for_model(name, **shrunk | settings)).eval()
    with torch.no_grad():  # Initial zeros would hide whole branches, and tie the routers' scores.
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.1)
    return model


def logits_and_gradients(model, inputs, device):
    model = copy.deepcopy(model).to(device)
    outputs = model(**{key: tensor.to(device) for key, tensor in inputs.items()})
    logits = outputs.logits
    assert logits.device.type == device
    upstream = torch.randn(logits.shape, generator=torch.Generator().manual_seed(1))
    # The routers' balancing loss is scaled up so that its gradient shows.
    ((logits * upstream.to(logits)).sum() + 100 * outputs.get("aux_loss", 0)).backward()
    gradients = {name: p.grad.cpu() for name, p in model.named_parameters() if p.grad is not None}
    return logits.detach().cpu(), gradients


@pytest.mark.parametrize(("name", "settings", "head", "inputs"), ARCHITECTURES)
def test_architecture(name, settings, head, inputs):
    model = tiny_model(name, settings, head)
    batch = {key: value for make in inputs for key, value in make().items()}
    logits, gradients = logits_and_gradients(model, batch, "cpu")
    our_logits, our_gradients = logits_and_gradients(model, batch, "vk")
    assert (our_logits - logits).norm() < TOLERANCE * logits.norm()
    assert our_gradients.keys() == gradients.keys()
    # Some gradients, such as that of the keys' bias, are zero but for rounding.
    least = torch.stack([gradient.norm() for gradient in gradients.values()]).median() / 10
    for key, gradient in gradients.items():
        assert (our_gradients[key] - gradient).norm() < TOLERANCE * max(gradient.norm(), least), key


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mixtral", "gpt_oss", "qwen3_next", "deepseek_v3", "jamba"])
def test_greedy_generation(name):
    settings = MIXTURES_OF_EXPERTS[name] | {"output_router_logits": False}
    model = tiny_model(name, settings, transformers.AutoModelForCausalLM)
    prompt, options = text()["input_ids"], {"min_new_tokens": 6, "max_new_tokens": 6}
    expected = model.generate(prompt, **options)
    assert torch.equal(model.vk().generate(prompt.vk(), **options).cpu(), expected)
