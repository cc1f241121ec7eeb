// Distributions that need a varying number of draws.

#include "glsl/operators/gamma.glsl"
#include "ops/random/distributions.glsl"

// Up to this mean, events are counted one by one.
#define FEW_EVENTS 16

// An element's next draw. No tensor is large enough for its indices to reach these bits.
uvec4 next_bits(inout uint64_t counter) { return philox(counter += 1ul << 44); }
T next_exponential(inout uint64_t counter) { return exponential_from(next_bits(counter).xy); }

// Marsaglia and Tsang (2000), for a shape of 1 or more.
T next_gamma(inout uint64_t counter, T shape) {
  if (!(shape < T_INFINITY)) return shape;
  T center = shape - T(1) / 3, spread = 1 / (3 * sqrt(center));
  while (true) {
    T normal = normal_from(next_bits(counter)), step = spread * normal;
    T growth = step * (3 + step * (3 + step));  // (1 + step)^3 - 1
    T threshold = center * log1p_shortfall(growth) - normal * normal / 2;
    if (step > -1 && next_exponential(counter) > threshold) return center + center * growth;
  }
}

// A smaller shape is raised by 1, and the variate then shrinks by a power of a uniform one.
T log_shrinkage(inout uint64_t counter, T shape) {
  if (shape <= 0) return shape == 0 ? -T_INFINITY : T_NAN;
  return shape < 1 ? -next_exponential(counter) / shape : T(0);
}

T random_gamma(uint64_t counter, T shape) {
  T raised = next_gamma(counter, shape < 1 ? abs(shape) + 1 : shape);
  return raised * math_exp(log_shrinkage(counter, shape));
}

T random_log_gamma(uint64_t counter, T shape) {
  T raised = next_gamma(counter, shape < 1 ? abs(shape) + 1 : shape);
  return math_log(raised) + log_shrinkage(counter, shape);
}

// The median of the trials' uniform variates follows a beta distribution, and its side of p
// settles half of them (Ahrens and Dieter, 1974).
T random_binomial(uint64_t counter, T trials, T p) {
  if (isnan(trials) || isnan(p)) return T_NAN;
  if (trials <= 0 || p <= 0) return 0;
  if (p >= 1 || isinf(trials)) return trials;
  bool counts_failures = p > 0.5;
  T left = math_floor(trials), count = 0;
  if (counts_failures) p = 1 - p;
  while (left * p > FEW_EVENTS) {
    T rank = math_floor(left / 2) + 1;
    T below = next_gamma(counter, rank), above = next_gamma(counter, left + 1 - rank);
    T median = below / (below + above);
    if (median < p) {
      count += rank;
      left -= rank;
      p = (p - median) / (1 - median);
    } else {
      left = rank - 1;
      p /= median;
    }
  }
  // The gaps between successes are geometric.
  T rate = -math_log1p(-min(p, T(1))), few = 0;
  for (; (left -= math_floor(next_exponential(counter) / rate) + 1) >= 0; few += 1) {}
  return counts_failures ? math_floor(trials) - (count + few) : count + few;
}

// The time of a late event follows a gamma distribution (the same paper).
T random_poisson(uint64_t counter, T time) {
  if (isinf(time)) return time;
  T count = 0;
  while (time > FEW_EVENTS) {
    T events = math_floor(0.875 * time), taken = next_gamma(counter, events);
    if (taken >= time) return count + random_binomial(counter, events - 1, time / taken);
    count += events;
    time -= taken;
  }
  T few = 0;
  for (; (time -= next_exponential(counter)) > 0; few += 1) {}
  return count + few;
}

T positive_gamma(Index index, T shape, T smallest) {
  return math_max(random_gamma(index, shape), smallest);
}

#ifdef MAY_FAULT
T checked_poisson(Index index, T rate) {
  return check(rate >= 0, rate) ? random_poisson(index, rate) : rate;
}
#endif
