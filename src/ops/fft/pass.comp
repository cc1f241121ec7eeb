// One pass of Stockham's transform along the middle dimension of [outer, position, inner]. It
// merges each RADIX transforms of length `span` into one, and a thread computes RADIX results.

#include "ops/fft/roots.glsl"

T fetch(Index outer, Index position, Index inner) {
  Index stored = position;
  Real imaginary_sign = args.source_sign;
#ifdef HAS_hermitian_length
  if (position >= args.hermitian_length) return T(0);
  stored = min(position, args.hermitian_length - position);
  if (stored < position) imaginary_sign = -imaginary_sign;
#endif
  if (stored >= source_size(1)) return T(0);
  T value = as_T(load_source(outer, stored, inner));
  value.y *= imaginary_sign;
#ifdef HAS_hermitian_length
  if (stored == 0 || 2 * stored == args.hermitian_length) value.y = 0;
#endif
#ifdef HAS_source_weights
  value = math_mul(value, load_source_weights_at(position));
#endif
  return value;
}

void put(Index outer, Index position, Index inner, T value) {
  if (position >= args.kept) return;
#ifdef HAS_target_weights
  value = math_mul(value, load_target_weights_at(position));
#endif
  store_target(outer, position, inner, value * T(args.scale, args.scale * args.target_sign));
}

// Once unrolled, these loops see only constant roots.
#if (RADIX & (RADIX - 1)) == 0
void butterfly(inout T v[RADIX]) {
  T w[RADIX] = v;
  [[unroll]] for (int stage = findLSB(RADIX) - 1; stage >= 0; --stage) {
    [[unroll]] for (int pair = 0; pair < RADIX / 2; ++pair) {
      int reach = 1 << stage, k = pair % reach, low = 2 * pair - k;
      T difference = w[low] - w[low + reach];
      w[low] += w[low + reach];
      w[low + reach] = k == 0           ? difference
                       : 2 * k == reach ? T(difference.y, -difference.x)
                                        : math_mul(difference, unit_root(k, 2 * reach));
    }
  }
  [[unroll]] for (int r = 0; r < RADIX; ++r) {
    v[r] = w[bitfieldReverse(uint(r)) >> 1 >> (31 - findLSB(RADIX))];
  }
}
#else
// Results q and RADIX - q share their products.
void butterfly(inout T v[RADIX]) {
  T w[RADIX] = v, roots[RADIX];
  [[unroll]] for (int r = 1; r <= RADIX / 2; ++r) {
    roots[r] = unit_root(r, RADIX);
    roots[RADIX - r] = math_conj(roots[r]);
    v[0] += w[r] + w[RADIX - r];
  }
  [[unroll]] for (int q = 1; q <= RADIX / 2; ++q) {
    T even = w[0], odd = T(0);
    [[unroll]] for (int r = 1; r <= RADIX / 2; ++r) {
      even += (w[r] + w[RADIX - r]) * roots[q * r % RADIX].x;
      odd += (w[r] - w[RADIX - r]) * roots[q * r % RADIX].y;
    }
    v[q] = even + T(-odd.y, odd.x);
    v[RADIX - q] = even - T(-odd.y, odd.x);
  }
}
#endif

void main() {
  Index outer = thread_index();
  Index inner = peel(outer, args.shape[1]);
  Index first = peel(outer, args.shape[0]);
  if (outer >= source_size(0)) return;
  Index merged = first;
  Index k = peel(merged, args.span[0]);
  Index span = args.span[0].value;

  T v[RADIX];
  [[unroll]] for (int r = 0; r < RADIX; ++r) {
    v[r] = fetch(outer, first + r * args.shape[0].value, inner);
  }
  if (k > 0) {
    [[unroll]] for (int r = 1; r < RADIX; ++r) {
      v[r] = math_mul(v[r], unit_root(r * k, RADIX * span));
    }
  }
  butterfly(v);
  [[unroll]] for (int r = 0; r < RADIX; ++r) {
    put(outer, (merged * RADIX + r) * span + k, inner, v[r]);
  }
}
