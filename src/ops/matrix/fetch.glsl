// Moves one operand's tile from memory through registers into shared memory, in packets of WIDTH
// elements along its fast axis. Included once for each operand, with OWN(name) giving its names.
// The inner loop supplies Packet, Scalar, set_element, and each operand's loads and put().

#if ALONG_K
#define PACKETS_IN_LINE (TILE_K / WIDTH)
#else
#define PACKETS_IN_LINE (TILE_ROWS / WIDTH)
#endif
#define PACKETS (TILE_ROWS * TILE_K / WIDTH / GROUP_SIZE)
#define LOADS_IN_PACKET (VECTOR != 0 ? 1 : WIDTH)
// A thread's packets lie in different lines, at the same place in each.
#define LINE(packet) (FIRST_LINE(THREAD_DIV(PACKETS_IN_LINE)) + (packet) * LINES_AT_ONCE)
#define LINES_AT_ONCE (GROUP_SIZE / PACKETS_IN_LINE)
#if defined(SIDE) && PACKETS_IN_LINE == 4 && LINES_AT_ONCE % 8 == 0
// A line fills half of the banks, and the fourth after it the other half.
#define FIRST_LINE(n) ((n) & ~7 | ((n) & 1) << 2 | (n) >> 1 & 3)
#else
#define FIRST_LINE(n) (n)
#endif
#define SLOT (THREAD_MOD(PACKETS_IN_LINE))
#define ROW_COUNT (ALONG_K != 0 ? PACKETS : LOADS_IN_PACKET)

Place OWN(rows)[ROW_COUNT];
Packet OWN(packets)[PACKETS];

// Rows past the end repeat the last ones: their results are never stored.
void OWN(start)(Index batch, Index first_row) {
  Index last_row = ROWS - (ALONG_K == 0 && VECTOR != 0 ? WIDTH : 1);
  [[unroll]] for (int i = 0; i < ROW_COUNT; ++i) {
    Index row = first_row + (ALONG_K != 0 ? LINE(i) : SLOT * WIDTH + i);
    OWN(rows)[i] = OWN(row)(batch, min(row, last_row));
  }
}

void OWN(fetch)(Index first_k, Index end_k) {
  [[unroll]] for (int p = 0; p < PACKETS; ++p) {
    Packet packet = Packet(0);
    [[unroll]] for (int e = 0; e < LOADS_IN_PACKET; ++e) {
      Index k = first_k + (ALONG_K != 0 ? SLOT * WIDTH + e : LINE(p));
      Place row = OWN(rows)[ALONG_K != 0 ? p : e];
      Place depth = OWN(k)(k);
      bool exists = OWN(exists)(row, depth);
      exists = exists && k < end_k;
#if VECTOR
      if (exists) {
        packet = OWN(load_packet)(row.offset + depth.offset);
      }
#else
      // Behind branches, the loads would wait for one another.
      Scalar element = OWN(load_element)(mix(Index(0), row.offset + depth.offset, exists));
      set_element(packet, e, exists ? element : Scalar(0));
#endif
    }
    OWN(packets)[p] = packet;
  }
}

void OWN(publish)() {
  [[unroll]] for (int p = 0; p < PACKETS; ++p) {
    OWN(put)(LINE(p), SLOT, OWN(packets)[p]);
  }
}

#undef PACKETS_IN_LINE
#undef PACKETS
#undef LOADS_IN_PACKET
#undef LINE
#undef LINES_AT_ONCE
#undef FIRST_LINE
#undef SLOT
#undef ROW_COUNT
#undef OWN
#undef ROWS
#undef TILE_ROWS
#undef ALONG_K
#undef VECTOR
