"""Libraries that know "cuda" and "mps", and check the type of the device that they are given."""

import pytest

pytestmark = pytest.mark.parametrize("alias", ["cuda", "mps"])


@pytest.fixture
def run_aliased(run_python, alias, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prelude = f"import torch, torch_vk; torch_vk.alias_{alias}(); ALIAS = {alias!r}"
    return lambda code, **variables: run_python(
        code, prelude=prelude, TORCH_VK_FALLBACK="error", **variables
    )


def test_stable_baselines3(run_aliased):
    run_aliased("""
        from stable_baselines3 import PPO
        agent = PPO("MlpPolicy", "CartPole-v1", n_steps=16, batch_size=8, seed=0, device=ALIAS)
        before = agent.policy.action_net.weight.clone()
        agent.learn(32).save("agent")
        assert before.is_vk and not torch.equal(agent.policy.action_net.weight, before)
        observations = torch.randn(5, 4)
        loaded = PPO.load("agent", device="cpu")
        torch.testing.assert_close(
            agent.policy.predict_values(observations.to(ALIAS)).cpu(),
            loaded.policy.predict_values(observations))
    """)


@pytest.mark.slow
def test_ultralytics(run_aliased, tmp_path):
    code = """
        from ultralytics import YOLO
        image = torch.rand(1, 3, 64, 64)

        def detect(device):
            torch.manual_seed(0)
            return YOLO("yolo11n.yaml").predict(image, device=device, conf=1e-4)[0].boxes.data

        boxes = detect(ALIAS)
        assert boxes.is_vk and len(boxes) > 0
        torch.testing.assert_close(boxes[:, 4].cpu(), detect("cpu")[:, 4])
    """
    run_aliased(code, YOLO_OFFLINE="true", YOLO_CONFIG_DIR=tmp_path)
