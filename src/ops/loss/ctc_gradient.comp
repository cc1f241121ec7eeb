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
  Index next = ~Index(load_links(item, at[2]));
  if (next < 0) return;
  label = class_of(at[2]);
  through = load_alpha(item, step, at[2]) + load_beta(item, step, at[2]);
  for (; next < states; next = Index(load_links(item, next))) {
    through = log_sum(through, load_alpha(item, step, next) + load_beta(item, step, next), T_LOWEST);
  }
#endif

  T log_prob = load_log_probs(step, item, label);
  T slope = math_exp(log_prob) - math_exp(through + loss - log_prob);
  store_result(step, item, label, counts ? slope * load_grad(item) : T(0));
}
