#include "engines/reduce/rows.glsl"
#include "ops/softmax/forms.glsl"

Vector grads[SLOTS], results[SLOTS];

void fetch(int slot, Index column) {
  grads[slot] = LOAD(grad, offset_of(column));
  results[slot] = LOAD(saved, offset_of(column));
}

void main() {
  find_row(swept_workgroup());
  fetch_batch();
  T sum = 0;
  FOR_SHARE sum += sum_of(FORM == LOG ? grads[slot] : grads[slot] * results[slot]);
  sum = team_sum(sum);

  FOR_SHARE {
    Vector grad = grads[slot], saved = results[slot];
    STORE(result, offset_of(column),
          FORM == LOG ? grad - exp_of(saved) * sum : saved * (grad - sum));
  }
}
