// Without the paths, a thread for each class writes the gradient as if no path used it. With them,
// a thread for each state follows, and the first state of each class writes the real one.

#include "glsl/element.glsl"
#include "ops/loss/ctc.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  select_item(at[0]);
  Index step = at[1], label = at[2];
  T loss = load_losses(item), through = T_LOWEST;
  bool counts = step < steps && !(ZERO_INFINITY == 1 && loss == T_INFINITY);

#ifdef HAS_alpha
  if (!counts || at[2] >= states) return;
  label = class_of(at[2]);
  for (Index state = 0; state < states; ++state) {
    if (class_of(state) != label) continue;
    if (state < at[2]) return;
    through =
        log_sum(through, load_alpha(item, step, state) + load_beta(item, step, state), T_LOWEST);
  }
#endif

  T log_prob = load_log_probs(step, item, label);
  T slope = math_exp(log_prob) - math_exp(through + loss - log_prob);
  store_result(step, item, label, counts ? slope * load_grad(item) : T(0));
}
