// Fits a small network to a curve, through libtorch and with no Python.

#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>
#include <torch/utils.h>
#include <torch_vk.h>

#include <iostream>

int main() try {
  const torch::Device device = torch_vk::activate();
  torch::manual_seed(0);
  torch::nn::Sequential model(torch::nn::Linear(1, 32), torch::nn::Tanh(),
                              torch::nn::Linear(32, 1));
  model->to(device);
  torch::optim::Adam optimizer(model->parameters(), 0.02);

  const torch::Tensor x = torch::linspace(-3, 3, 128, device).unsqueeze(1);
  for (int step = 0; step <= 200; ++step) {
    optimizer.zero_grad();
    const torch::Tensor loss = torch::mse_loss(model->forward(x), x.sin());
    loss.backward();
    optimizer.step();
    if (step % 50 == 0) {
      std::cout << "step " << step << " on " << loss.device() << ": loss " << loss.item() << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
