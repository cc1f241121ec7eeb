"""Continues a text with GPT-2, from the Hugging Face hub."""

import argparse
from typing import Any

from transformers import AutoModelForCausalLM, AutoTokenizer

import torch_vk  # noqa: F401


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best thing about open standards is")
    parser.add_argument("--model", default="openai-community/gpt2", help="a name or a folder")
    parser.add_argument("--tokens", type=int, default=30)
    parser.add_argument("--device", default="vk")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model: Any = AutoModelForCausalLM.from_pretrained(options.model)
    prompt = tokenizer(options.prompt, return_tensors="pt").to(options.device)
    tokens = model.to(options.device).generate(**prompt, max_new_tokens=options.tokens)
    print(tokenizer.decode(tokens[0]))


if __name__ == "__main__":
    main()
