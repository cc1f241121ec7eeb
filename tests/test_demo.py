import re
from pathlib import Path

import torch

DEMO = Path(__file__).parent.parent / "examples" / "spatial_transformer.py"


def test_demo_learns_to_read_digits(run_python, tmp_path):
    picture = tmp_path / "digits.png"
    code = f"""
        sys.argv[1:] = ["--picture", {str(picture)!r}]
        runpy.run_path({str(DEMO)!r}, run_name="__main__")
    """
    output = run_python(code, prelude="import runpy, sys", TORCH_VK_FALLBACK="error").stdout
    assert torch.vk.get_device_name() in output
    assert float(re.search(r"held-out digits: ([\d.]+)%", output)[1]) > 90
    assert picture.read_bytes().startswith(b"\x89PNG")
