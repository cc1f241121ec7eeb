// Scans one chunk of the middle dimension a thread, and writes its values or only its total.

#include "glsl/element.glsl"
#include "glsl/math.glsl"

struct Total {
  T value;
  T excess;        // of a log-sum over `value`, kept apart so that a large value rounds it once
  Index position;  // of a maximum or minimum
};

Total plain(T value) { return Total(value, T(0), 0); }

#if defined(SCAN_SUM)
Total combine(Total a, Total b) { return plain(a.value + b.value); }
#elif defined(SCAN_PRODUCT)
Total combine(Total a, Total b) { return plain(math_mul(a.value, b.value)); }
#elif defined(SCAN_MAX)  // the last of equals wins, and NaN beats every number
Total combine(Total a, Total b) { return b.value >= a.value || math_isnan(b.value) ? b : a; }
#elif defined(SCAN_MIN)
Total combine(Total a, Total b) { return b.value <= a.value || math_isnan(b.value) ? b : a; }
#elif defined(SCAN_LOGSUMEXP)
#include "glsl/complex_math.glsl"

Total combine(Total a, Total b) {
  if (math_isnan(a.value) || math_isnan(b.value)) return plain(T(T_NAN));
  if (real_part(b.value) == -T_INFINITY) return a;
  if (real_part(a.value) == T_INFINITY && real_part(b.value) == T_INFINITY) {
    return plain(math_log(math_exp(a.value) + math_exp(b.value)));
  }
  T lead = (a.value - b.value) + (a.excess - b.excess);
  bool rising = real_part(lead) < 0;
  Total larger = rising ? b : a;
  larger.excess += math_log1p(math_exp(rising ? lead : -lead));
  return larger;
}
#endif

// Positions have the layout of their values.
void write(Index offset, Total total) {
#ifdef SCAN_LOGSUMEXP
  total.value += total.excess;
#endif
  store_target_at(offset, total.value);
#ifdef HAS_target_positions
  store_target_positions_at(offset, total.position);
#endif
}

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Total running = plain(T(0));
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
    Total next = Total(as_T(load_source_at(offset)), T(0), i);
#ifdef HAS_source_positions
    next.position = Index(load_source_positions_at(offset));
#endif
    running = started ? combine(running, next) : next;
    started = true;
    if (ONLY_TOTALS == 0) write(offset_target(at[0], i, at[2]), running);
  }
  if (ONLY_TOTALS == 1) write(offset_target(at[0], at[1], at[2]), running);
}
