"""An LSTM with tied weights and truncated backpropagation, saved whole and then sampled."""

import torch
from torch import nn

torch.manual_seed(0)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.decoder = nn.Embedding(11, 16), nn.Linear(16, 11)
        self.decoder.weight = self.embedding.weight
        self.rnn = nn.LSTM(16, 16, num_layers=2)

    def forward(self, words, state):
        output, state = self.rnn(self.embedding(words), state)
        return self.decoder(output).flatten(0, 1).log_softmax(1), state


text = (torch.arange(4 * 31) * 3 % 11).view(4, -1).t().contiguous().to(device)
model = Model().to(device)
state = [next(model.parameters()).new_zeros(2, 4, 16)] * 2
for start in range(0, 30, 6):
    model.zero_grad()
    output, state = model(text[start : start + 6], [part.detach() for part in state])
    loss = nn.NLLLoss()(output, text[start + 1 : start + 7].flatten())
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 0.25)
    for weight in model.parameters():
        weight.data.add_(weight.grad, alpha=-2)
    print("loss", loss.item(), loss.device)

torch.save(model, "model.pt")
model = torch.load("model.pt", map_location=device, weights_only=False)
model.rnn.flatten_parameters()
word = torch.randint(11, (1, 1), device=device)
with torch.no_grad():
    assert 0 <= torch.multinomial(model(word, None)[0].exp(), 1).item() < 11
