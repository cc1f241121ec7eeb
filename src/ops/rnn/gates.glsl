// The arithmetic of one hidden unit. Each `gradients` function gives those of the sums in front of
// the gates, and turns the gradient of the new state into that of the old one.

#include "glsl/math.glsl"

// Input, forget, candidate, output.
T4 lstm_gates(T4 sums) {
  return T4(math_sigmoid(sums.x), math_sigmoid(sums.y), math_tanh(sums.z), math_sigmoid(sums.w));
}

T lstm_memory(T4 gates, T old_memory) { return gates.y * old_memory + gates.x * gates.z; }
T lstm_hidden(T4 gates, T memory) { return gates.w * math_tanh(memory); }

T4 lstm_gradients(T4 gates, T old_memory, T memory, T grad_hidden, inout T grad_memory) {
  T squashed = math_tanh(memory);
  T grad = grad_memory + grad_hidden * gates.w * (1 - squashed * squashed);
  grad_memory = grad * gates.y;
  return T4(grad * gates.z * gates.x * (1 - gates.x), grad * old_memory * gates.y * (1 - gates.y),
            grad * gates.x * (1 - gates.z * gates.z),
            grad_hidden * squashed * gates.w * (1 - gates.w));
}

// Reset, update, the hidden state's share of the candidate, and the candidate. The last of `sums`
// is the input's share.
T4 gru_gates(T4 sums) {
  T reset = math_sigmoid(sums.x);
  return T4(reset, math_sigmoid(sums.y), sums.z, math_tanh(sums.w + reset * sums.z));
}

T gru_hidden(T4 gates, T old_hidden) { return gates.w + gates.y * (old_hidden - gates.w); }

T4 gru_gradients(T4 gates, T old_hidden, inout T grad_hidden) {
  T grad_candidate = grad_hidden * (1 - gates.y) * (1 - gates.w * gates.w);
  T grad_update = grad_hidden * (old_hidden - gates.w) * gates.y * (1 - gates.y);
  grad_hidden *= gates.y;
  return T4(grad_candidate * gates.z * gates.x * (1 - gates.x), grad_update,
            grad_candidate * gates.x, grad_candidate);
}
