// For kernels begun by Keys::start(). T holds the bits of a value, or its key. There is no float
// arithmetic, which would take subnormals for zero.

#if FLOATING
#define SIGN_BIT ((args.all_bits >> 1) + 1)

T key_of(T bits) {
  T size = bits & (SIGN_BIT - 1), key = bits == size ? SIGN_BIT + size : SIGN_BIT - size;
  return (size > args.infinity ? args.all_bits : key) ^ args.flip;
}

// False if several values have this key, as zeros and NaNs do.
bool restore(T key, out T bits) {
  key ^= args.flip;
  bits = key >= SIGN_BIT ? key - SIGN_BIT : SIGN_BIT + (SIGN_BIT - key);
  return key != SIGN_BIT && key != args.all_bits;
}
#else
#ifdef HAS_extremes
T origin = args.flip == 0 ? load_extremes_at(0) : load_extremes_at(1) + 1;
#else
T origin = args.origin;
#endif

T key_of(T bits) { return ((bits - origin) ^ args.flip) & args.all_bits; }

// The result is sign-extended or not, which makes no difference once it is stored.
bool restore(T key, out T bits) {
  bits = origin + (args.flip == 0 ? key : ~key);
  return true;
}
#endif

#ifdef HAS_extremes
T greatest_key() { return load_extremes_at(1) - load_extremes_at(0); }
#else
T greatest_key() { return args.all_bits; }
#endif

T key_at(Index offset) { return key_of(T(load_source_at(offset))); }

// How many bits the keys have.
int key_bits() {
  uvec2 words = unpackUint2x32(uint64_t(greatest_key()));
  return words.y != 0 ? findMSB(words.y) + 33 : findMSB(words.x | 1u) + 1;
}
