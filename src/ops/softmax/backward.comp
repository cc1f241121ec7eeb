#include "ops/softmax/rows.glsl"

void main() {
  Share share = find_share();
  T sum = 0;
  FOR_SHARE(i, share) sum += FORM == LOG ? load_grad_at(i) : load_grad_at(i) * load_saved_at(i);
  sum = team_sum(sum);

  FOR_SHARE(i, share) {
    T grad = load_grad_at(i), saved = load_saved_at(i);
    store_result_at(i, FORM == LOG ? grad - math_exp(saved) * sum : saved * (grad - sum));
  }
}
