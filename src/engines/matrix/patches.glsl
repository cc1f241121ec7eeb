// Operand A as the patches of an image [batch, sample, spatial..., channel]: a matrix of pixels by
// (tap, channel) that is never stored.

Place locate_pixel(Index pixel) {
  Place place = place_at(0);
  [[unroll]] for (int d = WINDOW_RANK - 1; d >= 0; --d) {
    place.position[d] = peel(pixel, args.pixels[d]) * args.stride[d] + args.origin[d];
    place.offset += place.position[d] * a_stride(d + 2);
  }
  place.offset += pixel * a_stride(1);
  return place;
}

// args.taps holds the window's sizes but the first, and then the number of channels.
Place locate_tap(Index tap) {
  Place place = place_at(peel(tap, args.taps[WINDOW_RANK - 1]) * a_stride(WINDOW_RANK + 2));
  [[unroll]] for (int d = WINDOW_RANK - 1; d > 0; --d) {
    place.position[d] = peel(tap, args.taps[d - 1]) * args.dilation[d];
    place.offset += place.position[d] * a_stride(d + 2);
  }
  place.position[0] = tap * args.dilation[0];
  place.offset += place.position[0] * a_stride(2);
  return place;
}

Place a_row(Index batch, Index row) {
  Place place = PIXELS_ARE_ROWS != 0 ? locate_pixel(row) : locate_tap(row);
  place.offset += batch * a_stride(0);
  return place;
}

Place a_k(Index k) { return PIXELS_ARE_ROWS != 0 ? locate_tap(k) : locate_pixel(k); }

// False in the padding.
bool a_exists(Place row, Place k) {
  bool inside = true;
  [[unroll]] for (int d = 0; d < WINDOW_RANK; ++d) {
    Index position = row.position[d] + k.position[d];
    bool within = position >= 0 && position < args.image_sizes[d];
    inside = inside && within;
  }
  return inside;
}

#if B_IS_SPREAD
// Where k lies in an operand B that has a dimension for each of the window's.
Index spread_offset(Index k) {
  Index offset = 0;
  [[unroll]] for (int d = WINDOW_RANK - 1; d >= 0; --d) {
#if PIXELS_ARE_ROWS
    offset += peel(k, args.taps[d]) * b_stride(d + 3);
#else
    offset += peel(k, args.pixels[d]) * b_stride(d + 3);
#endif
  }
  return offset + k * b_stride(2);
}
#endif
