#include "ops/softmax/rows.glsl"

DECLARE_TEAM_REDUCTION(team_max, T, math_max)

void main() {
  Share share = find_share();
  T highest = T_LOWEST;
  FOR_SHARE(i, share) highest = math_max(highest, load_logits_at(i));
  highest = team_max(highest);

  T sum = 0;
  FOR_SHARE(i, share) sum += math_exp(load_logits_at(i) - highest);
  sum = team_sum(sum);

#if FORM == LOG
  T log_sum = math_log(sum);
  FOR_SHARE(i, share) store_result_at(i, (load_logits_at(i) - highest) - log_sum);
#else
  bool masked = FORM == SAFE && highest == T_LOWEST;
  FOR_SHARE(i, share) {
    store_result_at(i, masked ? T(0) : math_exp(load_logits_at(i) - highest) / sum);
  }
#endif
}
