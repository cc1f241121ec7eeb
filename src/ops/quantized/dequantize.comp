// A thread expands four levels of BITS bits: each is a code, times the scale of its block.

float value_at(Index i) {
  int byte = load_levels_at(BITS == 4 ? i >> 1 : i);
  int level = BITS == 4 ? byte >> ((i & 1) == 0 ? 4 : 0) & 15 : byte;
  float value = load_codes_at(level) * load_scales_at(divide(i, args.block[0]));
#ifdef HAS_offset
  value += load_offset_at(0);
#endif
  return value;
}

void main() {
  Index first = 4 * thread_index(), count = values_size(0);
  if (first + 4 <= count) {
    store4_values_at(first, vec4(value_at(first), value_at(first + 1), value_at(first + 2),
                                 value_at(first + 3)));
    return;
  }
  for (Index i = first; i < count; ++i) store_values_at(i, value_at(i));
}
