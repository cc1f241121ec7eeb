// A first launch finds each place's exponent, and a second ADDS its terms. Atomic operations on one
// address queue up, so a workgroup gathers in shared memory what goes to the first place that it
// meets for each of its SLOTS, as a frequent place soon is.

#include "glsl/atomics.glsl"
#include "engines/index/combine.glsl"
#include "engines/index/fixed_point.glsl"
#include "engines/index/indexing.glsl"

// 0, or 1 more than the quotient of the slot's place by SLOTS.
shared uint tags[SLOTS];
shared uint low_words[SLOTS];
#if ADDS
shared uint high_words[SLOTS];
#endif

bool takes_slot(Index place, out int slot) {
  slot = int(place & (SLOTS - 1));
  uint tag = uint(place >> findMSB(SLOTS)) + 1, owner = tags[slot];
  if (owner == 0) owner = atomicCompSwap(tags[slot], 0u, tag);
  return owner == 0 || owner == tag;
}

void take_term(Index place, uint bits) {
  uint field = bitfieldExtract(bits, 23, 8), fraction = bitfieldExtract(bits, 0, 23);
  uint exponent = max(field, 1u);
  int slot;
#if ADDS
  uint largest = SUM_EXPONENT(place);
  bool negative = int(bits) < 0;
  if (field == kNotFinite) {
    uint infinity = negative ? kMinusInfinity : kPlusInfinity;
    atomicOr(SUM_WORD(place, 0), fraction != 0 ? kPlusInfinity | kMinusInfinity : infinity);
  }
  if (largest == kNotFinite) return;
  uint64_t significand = field == 0 ? fraction : fraction | 1u << 23;
  uint64_t halves = significand << (args.extra_bits + 1) >> min(largest - exponent, 63u);
  uint64_t size = (halves + 1) >> 1, units = negative ? ~size + 1 : size;
  if (units == 0) return;
  if (takes_slot(place, slot)) {
    uvec2 words = unpackUint2x32(units);
    uint carry;
    uaddCarry(atomicAdd(low_words[slot], words.x), words.x, carry);
    atomicAdd(high_words[slot], words.y + carry);
  } else {
    atomic_add_u64(sum_address(place), 0, units);
  }
#else
  if (takes_slot(place, slot)) {
    atomicMax(low_words[slot], exponent);
  } else {
    atomicMax(SUM_EXPONENT(place), exponent);
  }
#endif
}

void main() {
  int thread = int(gl_LocalInvocationID.x);
  for (int slot = thread; slot < SLOTS; slot += WORKGROUP_SIZE) {
    tags[slot] = low_words[slot] = 0;
#if ADDS
    high_words[slot] = 0;
#endif
  }
  barrier();
  Index start = workgroup_index() * args.chunk;
  for (Index i = thread; i < args.chunk && find_element(start + i, at); i += WORKGROUP_SIZE) {
    DECLARE_OFFSET(in_values, args.values_strides)
    uint bits = floatBitsToUint(value_at(in_values));
    Index position = checked_position();
    DECLARE_PLACE(place, args.table_strides, position)
    if (position >= 0) take_term(place, bits);
  }
  barrier();
  for (int slot = thread; slot < SLOTS; slot += WORKGROUP_SIZE) {
    if (tags[slot] == 0) continue;
    Index place = Index(tags[slot] - 1) * SLOTS + slot;
#if ADDS
    atomic_add_u64(sum_address(place), 0, packUint2x32(uvec2(low_words[slot], high_words[slot])));
#else
    atomicMax(SUM_EXPONENT(place), low_words[slot]);
#endif
  }
}
