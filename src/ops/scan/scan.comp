// Scans one chunk of the middle dimension a thread, and writes its values or only its total.

#include "glsl/element.glsl"
#include "glsl/math.glsl"

#if defined(SCAN_LOGSUMEXP)
#if T_IS_COMPLEX
#include "glsl/complex_math.glsl"
#endif

T log_add_exp(T a, T b) {
  if (math_isnan(a) || math_isnan(b)) return T(T_NAN);
  bool rising = real_part(a) < real_part(b);
  T low = rising ? a : b, high = rising ? b : a;
  if (real_part(low) == -T_INFINITY) return high;
  if (real_part(low) == T_INFINITY) return math_log(math_exp(low) + math_exp(high));
  return high + math_log1p(math_exp(low - high));
}
#endif

struct Total {
  T value;
  Index position;  // of a maximum or minimum
};

Total combine(Total a, Total b) {
#if defined(SCAN_SUM)
  return Total(a.value + b.value, 0);
#elif defined(SCAN_PRODUCT)
  return Total(math_mul(a.value, b.value), 0);
#elif defined(SCAN_LOGSUMEXP)
  return Total(log_add_exp(a.value, b.value), 0);
#elif defined(SCAN_MAX)  // the last of equals wins, and NaN beats every number
  return b.value >= a.value || math_isnan(b.value) ? b : a;
#elif defined(SCAN_MIN)
  return b.value <= a.value || math_isnan(b.value) ? b : a;
#endif
}

// Positions have the layout of their values.
void write(Index offset, Total total) {
  store_target_at(offset, total.value);
#ifdef HAS_target_positions
  store_target_positions_at(offset, total.position);
#endif
}

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Total running = Total(T(0), 0);
  bool started = false;
#ifdef HAS_carried
  started = at[1] > 0;
  if (started) {
    Index offset = offset_carried(at[0], at[1] - 1, at[2]);
    running.value = load_carried_at(offset);
#ifdef HAS_carried_positions
    running.position = Index(load_carried_positions_at(offset));
#endif
  }
#endif
  for (Index i = at[1] * CHUNK; i < min((at[1] + 1) * CHUNK, source_size(1)); ++i) {
    Index offset = offset_source(at[0], i, at[2]);
    Total next = Total(as_T(load_source_at(offset)), i);
#ifdef HAS_source_positions
    next.position = Index(load_source_positions_at(offset));
#endif
    running = started ? combine(running, next) : next;
    started = true;
    if (ONLY_TOTALS == 0) write(offset_target(at[0], i, at[2]), running);
  }
  if (ONLY_TOTALS == 1) write(offset_target(at[0], at[1], at[2]), running);
}
