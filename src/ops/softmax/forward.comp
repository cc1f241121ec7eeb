#include "engines/reduce/rows.glsl"
#include "ops/softmax/forms.glsl"

DECLARE_TEAM_REDUCTION(team_max, T, math_max)

Vector logits[SLOTS];

void fetch(int slot, Index column) { logits[slot] = LOAD(logits, offset_of(column)); }

void main() {
  find_row(swept_workgroup());
  fetch_batch();
  // One pass finds both: the sum is rescaled whenever the highest logit rises.
  T own_highest = T_LOWEST, sum = 0;
  FOR_BATCHES {
    T highest = own_highest;
    FOR_SLOTS highest = math_max(highest, max_of(logits[slot]));
    if (highest != T_LOWEST) {
      sum *= math_exp(own_highest - highest);
      FOR_SLOTS sum += sum_of(exp_of(logits[slot] - highest));
    }
    own_highest = highest;
  }
  T highest = team_max(own_highest);
  sum = team_sum(sum * math_exp(own_highest - highest));

#if FORM == LOG
  T log_sum = math_log(sum);
  FOR_SHARE STORE(result, offset_of(column), (logits[slot] - highest) - log_sum);
#else
  bool masked = FORM == SAFE && highest == T_LOWEST;
  T scale = 1 / sum;
  FOR_SHARE {
    STORE(result, offset_of(column), masked ? Vector(0) : exp_of(logits[slot] - highest) * scale);
  }
#endif
}
