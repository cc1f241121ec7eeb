"""In the style from before torch.device: tensor types, Variable and .cuda()."""

import numpy as np
import torch
from torch import nn
from torch.autograd import Variable

cuda = torch.cuda.is_available()
torch.manual_seed(0)
random = np.random.default_rng(0)
Tensor = torch.cuda.FloatTensor if cuda else torch.FloatTensor

generator = nn.Sequential(
    nn.ConvTranspose2d(6, 8, 4), nn.BatchNorm2d(8), nn.ReLU(), nn.ConvTranspose2d(8, 1, 4, 2, 1)
)
critic = nn.Sequential(
    nn.Conv2d(1, 8, 4, 2, 1), nn.LeakyReLU(0.2), nn.Conv2d(8, 1, 4), nn.Flatten(), nn.Sigmoid()
)
criterion = nn.BCELoss()
if cuda:
    generator.cuda()
    critic.cuda(0)
    criterion.cuda()
optimizers = {
    net: torch.optim.RMSprop(net.parameters(), 1e-3, eps=1e-3) for net in (generator, critic)
}


def step(net, loss):
    optimizers[net].zero_grad()
    loss.backward()
    optimizers[net].step()


for _ in range(4):
    real = Variable(torch.rand(8, 1, 8, 8).type(Tensor))
    ones, zeros = Tensor(8, 1).fill_(1), Tensor(8, 1).fill_(0)
    fake = generator(Variable(Tensor(random.normal(size=(8, 6, 1, 1)))))
    step(generator, criterion(critic(fake), ones))
    step(critic, loss := criterion(critic(real), ones) + criterion(critic(fake.detach()), zeros))
    print("loss", loss.item(), loss.device)
