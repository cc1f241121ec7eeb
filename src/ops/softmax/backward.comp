#include "engines/reduce/rows.glsl"
#include "ops/softmax/forms.glsl"

void main() {
  find_share();
  HOLD(grad)
  HOLD(saved)
  T sum = 0;
  FOR_SHARE sum += sum_of(FORM == LOG ? GET(grad) : GET(grad) * GET(saved));
  sum = team_sum(sum);

  FOR_SHARE {
    Vector grad = GET(grad), saved = GET(saved);
    STORE(result, offset, FORM == LOG ? grad - exp_of(saved) * sum : saved * (grad - sum));
  }
}
