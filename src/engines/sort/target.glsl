// For launches that a SortTarget is bound to.

// Puts the element at a position of a row into its place. Its key may be only partly `known`.
void deliver(Index row, Index place, Index position, T key, bool known) {
  if (place >= args.kept) return;
  Index from = row * args.extent + position, to = row * args.kept + place;
#ifdef HAS_labels
  store_positions_at(to, load_labels_at(from));
#else
  store_positions_at(to, position);
#endif
  T bits;
  if (!restore(key, bits) || !known) bits = T(load_source_at(from));
  store_values_at(to, bits);
}
