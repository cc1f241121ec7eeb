// `order` sorts the keys by their `heads`. Each element finds its place among those with its head.

T key_at(Index place) { return load_keys_at(Index(load_order_at(place))); }

void main() {
  Index own = thread_index(), count = permutation_size(0), place = own;
  if (own >= count) return;
  int head = load_heads_at(own);
  for (Index other = own - 1; other >= 0 && load_heads_at(other) == head; --other) {
    place -= int(key_at(other) > key_at(own));
  }
  for (Index other = own + 1; other < count && load_heads_at(other) == head; ++other) {
    place += int(key_at(other) < key_at(own));
  }
  store_permutation(place, load_order_at(own));
}
