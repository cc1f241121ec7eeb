#include "engines/reduce/rows.glsl"
#include "ops/softmax/forms.glsl"

DECLARE_TEAM_REDUCTION(team_max, T, math_max)

void main() {
  find_share();
  HOLD(logits)
  // One pass finds both: the sum is rescaled whenever the highest logit rises.
  T own_highest = T_LOWEST, sum = 0;
  FOR_SHARE {
    Vector vector = GET(logits);
    T highest = math_max(own_highest, max_of(vector));
    if (highest != T_LOWEST) {
      sum = sum * math_exp(own_highest - highest) + sum_of(exp_of(vector - highest));
    }
    own_highest = highest;
  }
  T highest = team_max(own_highest);
  sum = team_sum(sum * math_exp(own_highest - highest));

#if FORM == LOG
  T log_sum = math_log(sum);
  FOR_SHARE STORE(result, offset, (GET(logits) - highest) - log_sum);
#else
  bool masked = FORM == SAFE && highest == T_LOWEST;
  T scale = 1 / sum;
  FOR_SHARE STORE(result, offset, masked ? Vector(0) : exp_of(GET(logits) - highest) * scale);
#endif
}
