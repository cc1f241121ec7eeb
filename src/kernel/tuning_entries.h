// Every tile, threshold and choice of route. Any value in range gives right results.
//   NUMBER(name, on a GPU, on the software driver, least value, and maybe the greatest)
//   TILE(name, on a GPU, on the software driver, least, greatest): a power of two, or 0 if least
// The software driver is slow to compile long kernels, and pays dearly for barriers.

// These five come from the device's capabilities. A size of 0 leaves the matrix units unused.
NUMBER(compute_units, 0, 0, 1)
TILE(float16_mma_size, 0, 0, 0, 16)
TILE(bfloat16_mma_size, 0, 0, 0, 16)
TILE(int8_mma_depth, 0, 0, 0, 32)
NUMBER(use_subgroups, 0, 0, 0, 1)
// What a compute unit sums at the lowest Throughput: a guess, until a kernel has been timed.
NUMBER(terms_per_unit_and_second, int64_t{1} << 31, 1 << 25, 1)
// A sum of this many terms outlasts a few launches.
NUMBER(large_terms, 1 << 26, 1 << 16, 0)
// Where doubles are emulated, the CPU takes products and factorisations of more terms.
NUMBER(soft_float64_max_terms, 1 << 22, 1 << 22, 0)
NUMBER(unroll_matrix_loops, 1, 0, 0)

// Smaller problems are bound by their launches, and not tuned.
NUMBER(autotune_min_terms, 1 << 21, int64_t{1} << 32, 1)
NUMBER(autotune_round_microseconds, 2000, 0, 0)
NUMBER(autotune_warm_up_microseconds, 500000, 0, 0)

// Below this a launch takes the same time either way, and one variant serves all layouts.
NUMBER(min_vectorized_elements, 16384, 16384, 0)
// Once a pointwise launch has this many threads, each takes up to so many bytes of an input.
NUMBER(elementwise_threads_per_unit, 4096, 4096, 0)
TILE(elementwise_bytes_per_thread, 32, 0, 0, 128)
// The widest vector that it stores. Wider ones go in halves, which do not coalesce.
TILE(elementwise_store_bytes, 16, 32, 16, 32)
// Whether a pass over a large tensor starts at the end that the last one left in the cache.
NUMBER(alternate_sweeps, 1, 1, 0)
TILE(foreach_chunk, 4096, 4096, 1024, 65536)
TILE(cat_words_per_workgroup, 1024, 1024, 256, 65536)
// 0 transposes element by element.
TILE(transpose_tile, 32, 0, 0, 32)
// Aligned tensors are transposed in registers, and so many threads write neighbouring vectors.
NUMBER(transpose_lanes, 8, 8, 1)

NUMBER(team_elements_per_thread, 8, 512, 1)
// Neighbouring rows that are strided go to this many neighbouring threads.
TILE(team_coalesced_rows, 32, 32, 1, 256)
// A row is held in registers between passes if a thread's share is no more.
TILE(team_held_vectors, 8, 0, 0, 16)
// Metal may not run more than the least.
TILE(long_row_threads, 256, 256, 256, 1024)
// What a thread of a reduction loads before it waits.
TILE(loads_in_flight, 4, 1, 1, 8)
NUMBER(reduce_workgroups_per_unit, 4, 8, 1)
NUMBER(reduce_min_elements_per_thread, 16, 16, 1)
// A norm sums the gradients of its parameters on the way if a thread has no more of a row.
TILE(column_sum_vectors, 4, 0, 0, 8)
NUMBER(column_sum_slots_per_unit, 8, 8, 1)
NUMBER(fused_cross_entropy_elements, 1 << 20, 1 << 20, 1)

// A line is split among workgroups only if that makes at least so many chunks.
NUMBER(split_min_chunks, 4, 4, 1)
TILE(scan_items, 8, 4, 1, 16)
// The lines that a scan takes side by side if they are strided.
TILE(scan_columns, 32, 32, 1, 256)
// A line of more tiles is split to fill the device.
NUMBER(scan_unsplit_tiles, 2, 2, 1)
NUMBER(scan_workgroups_per_unit, 16, 4, 1)

// Longer rows take the radix sort, whose threads hold so many elements.
TILE(sort_tile, 4096, 1024, 1024, 4096)
NUMBER(radix_items, 12, 4, 1, 15)
// Shorter rows are sorted to select from them.
NUMBER(select_min_length, 1025, 1025, 1)
NUMBER(select_digit_bits, 11, 8, 8, 12)
TILE(select_items, 8, 2, 1, 16)
// Longer rows are split to fill the device.
NUMBER(select_unsplit_length, 16384, 16384, 0)
NUMBER(select_workgroups_per_unit, 4, 4, 1)
// The first steps of a long binary search read shared memory.
NUMBER(search_tree_levels, 11, 0, 0, 12)
NUMBER(search_workgroups_per_unit, 4, 4, 1)

// The counters of a histogram in shared memory, and the points that a thread loads at once.
TILE(count_slots, 4096, 4096, 2, 8192)
TILE(count_items, 8, 1, 1, 16)
NUMBER(count_workgroups_per_unit, 5, 4, 1)
// Up to this many values that may meet compare their indices with each other.
NUMBER(scatter_few_rivals, 16, 16, 1)
// From this width on, sorting one index a slice costs less than passes over all the values.
NUMBER(scatter_wide_slice, 16, 16, 1)
// A scatter may keep words for this many places, however few values it has.
NUMBER(scatter_few_places, 1 << 18, 1 << 18, 0)
// The most sorted indices among which one thread looks for the starts of runs.
NUMBER(scatter_max_stretch, 16, 16, 1)
TILE(scatter_loads_in_flight, 4, 1, 1, 16)

// The entries of a sparse tensor that a thread sums, of wide rows and of narrow ones, and those for
// which it finds the rows.
NUMBER(sparse_chunk, 64, 256, 4)
NUMBER(sparse_narrow_chunk, 16, 256, 4)
NUMBER(sparse_lines_per_search, 4, 64, 1)

// A matrix with no more results is not tiled.
NUMBER(gemm_untiled_results, 32, 32, 1)
// Whether tiles may be 8 units a side and not only 4, and whether they may go deeper along k.
NUMBER(gemm_large_tiles, 1, 1, 0)
NUMBER(gemm_deep_tiles, 1, 0, 0)
// With so many, a convolution with few channels takes tiles of 16 x 4 matrices.
NUMBER(gemm_tall_tiles_per_unit, 4, 4, 1)
// Whether tiles that lie inside plain matrices have a kernel without checks.
NUMBER(gemm_unchecked_loads, 1, 0, 0)
// With 0 these follow the shape. What the device has no room for is cut down.
TILE(gemm_tile_rows, 0, 0, 0, 256)
TILE(gemm_tile_columns, 0, 0, 0, 256)
TILE(gemm_tile_depth, 0, 0, 0, 256)
TILE(gemm_workgroup_size, 0, 0, 0, 256)
NUMBER(gemm_chunks, 0, 0, 0)
NUMBER(gemm_fetch_point, 0, 1, 0, 3)
TILE(gemm_mma_stages, 0, 0, 0, 2)
// With no tile in shared memory, each thread loads its own operands.
TILE(gemm_fma_stages, 1, 1, 0, 2)
// What keeps a compute unit busy.
NUMBER(gemm_threads_per_unit, 512, 512, 512)
NUMBER(gemm_max_workgroups_per_unit, 512, 2, 2)
// What cutting off the tiles of a last, partial round must save. 0 never cuts.
NUMBER(gemm_cut_gain_percent, 2, 0, 0)
NUMBER(bf16x3_min_size, 24, 24, 1)
NUMBER(gemv_min_size, 64, 64, 4)
// Matrix units keep up with memory even if their tiles are mostly empty, so they take over sooner.
TILE(gemv_max_vectors, 8, 8, 0, 8)
TILE(gemv_max_vectors_beside_mma, 4, 4, 0, 8)
// For packed weights, and how many loads of 16 bytes from a row a thread takes.
TILE(packed_gemv_max_vectors, 4, 4, 0, 8)
NUMBER(packed_gemv_steps, 2, 64, 1)

// The instructions an element that generated code may take as a product's epilogue. A product has
// too few threads to hide the latency of more.
NUMBER(epilogue_max_cost, 48, 48, 0)
// The vectors that a thread of a generated reduction takes along a row.
NUMBER(compiled_row_share, 4, 512, 1)

NUMBER(split_k_min_depth, 256, 256, 1)
NUMBER(split_k_min_steps, 4, 4, 1)
// A split costs a pass over the partial sums, so only chunks this long count in choosing a tile.
NUMBER(split_k_long_chunk, 1024, 1024, 1)
// What it costs to start and store a tile, and to add up its partial sums, in units of k.
NUMBER(split_k_tile_cost, 192, 192, 0)
NUMBER(split_k_partial_cost, 448, 448, 0)

// With no more pairs of channels in a group, a convolution is not tiled.
NUMBER(convolution_direct_pairs, 4, 4, 0)
NUMBER(convolution_direct_grouped_pairs, 64, 16, 0)
// The results of a line that a thread then takes, and whether it takes them from a column of a
// contiguous image.
TILE(convolution_direct_columns, 8, 2, 1, 16)
NUMBER(convolution_direct_slides_down, 1, 1, 0)
// For its weight gradient: the most sums that a thread holds, the threads that fill a compute unit,
// and the largest team.
NUMBER(convolution_direct_sums, 64, 0, 0)
NUMBER(convolution_direct_threads_per_unit, 1024, 256, 1)
TILE(convolution_direct_team, 64, 4, 1, 256)
NUMBER(convolution_unfolded_channels, 4, 4, 0)
// Up to so many results, the phases of a strided transposed convolution are stored apart and then
// interleaved.
NUMBER(convolution_interleaved_results, 1 << 28, 1 << 28, 0)
// Winograd pays from this harmonic mean of the two counts of channels, and this many tiles.
NUMBER(winograd_min_channels, 32, 1 << 20, 1)
NUMBER(winograd_min_channels_beside_mma, 80, 1 << 20, 1)
NUMBER(winograd_min_tiles, 32, 32, 1)
// For each operand.
NUMBER(winograd_workspace_bytes, 96 << 20, 96 << 20, 1)

// Attention on matrix units: the most subgroups of a workgroup, and the most matrices that one of
// them holds, that a tile has, and copies of a tile.
TILE(attention_subgroups, 4, 4, 2, 8)
TILE(attention_row_blocks, 2, 1, 1, 2)
TILE(attention_tile_blocks, 4, 2, 1, 8)
TILE(attention_stages, 1, 1, 1, 2)
// Sequences that are no longer take the smallest tiles.
NUMBER(attention_brief_length, 384, 384, 0)
// What a thread may keep in registers, in words.
NUMBER(attention_registers, 208, 1024, 0)
// Whether scores stay in registers where the driver lays matrices out suitably.
NUMBER(attention_scores_in_registers, 1, 0, 0)
// Whether tiles that need no masking get a loop of their own, which doubles the code.
NUMBER(attention_plain_loop, 1, 0, 0)
TILE(attention_fma_rows, 64, 32, 32, 64)
TILE(attention_fma_tile, 64, 32, 32, 64)
// The sums of a wider head take several workgroups.
TILE(attention_slice_features, 256, 128, 32, 256)
// Past this, the sums of both key and value no longer fit in registers.
NUMBER(attention_head_for_two_sums, 128, 64, 0)
// With so many scores, a launch first finds the tiles that a mask hides.
NUMBER(attention_span_min_scores, 1 << 24, 1 << 16, 0)
// Whether saving launches counts, or attention is fused just where its tiles are well filled.
NUMBER(attention_counts_launches, 1, 0, 0)
// The steps of the FMA loop that last as long as the composed attention's launches, times the
// head's width.
NUMBER(attention_few_fma_features, 512, 512, 0)
// Keys that take more steps are split, until each compute unit has so many workgroups.
NUMBER(attention_unsplit_steps, 8, 8, 1)
NUMBER(attention_workgroups_per_unit, 2, 2, 1)
NUMBER(attention_decoding_workgroups_per_unit, 3, 4, 1)
// Up to so many queries are not tiled. So many of them, in heads that share keys, read those once.
NUMBER(attention_decoding_queries, 16, 2, 0)
NUMBER(attention_decoding_queries_beside_mma, 4, 2, 0)
TILE(attention_decoding_rows, 4, 4, 1, 8)
TILE(attention_decoding_threads, 128, 32, 32, 256)

// Workgroups read the weights anew for their samples. A unit's cache bears this many a step.
NUMBER(rnn_resident_reads, 96 << 10, 96 << 10, 0)
NUMBER(rnn_tiled_reads, 160 << 10, 160 << 10, 0)
// Up to these, one kernel sums all of a layer's parameter gradients.
NUMBER(rnn_short_sum_lines, 128, 128, 0)
NUMBER(rnn_short_sum_terms_per_unit, 128 << 10, 128 << 10, 0)

// The columns that one kernel of a Cholesky factorisation takes if they are float32, and that one
// of its products updates.
TILE(cholesky_panel_width, 64, 8, 4, 64)
NUMBER(cholesky_strip_width, 512, 64, 1)
// The most columns in a panel of LU or QR, and the words of it that a thread holds.
TILE(panel_width, 32, 8, 4, 32)
TILE(panel_registers, 128, 32, 16, 128)
NUMBER(qr_reflectors_at_once, 128, 128, 1)
// One kernel solves with a triangle of this order, or twice it for no more unknowns than these
// threads. For more, a thread takes so many columns of float32.
TILE(substitution_order, 128, 32, 4, 256)
NUMBER(substitution_threads_per_unit, 512, 512, 0)
TILE(substitution_columns, 8, 4, 1, 16)
// Up to this order, one workgroup finds a matrix's eigenvalues or its SVD.
TILE(jacobi_order, 32, 16, 4, 32)
// The teams that reduce a larger one, and how far they grow if columns are strided.
NUMBER(condense_elements_per_thread, 4, 64, 1)
TILE(condense_strided_team, 32, 1, 1, 256)
// Beyond this order the CPU is faster.
NUMBER(spectrum_max_order, 1 << 30, 256, 0)

// The points that a workgroup of an FFT takes through its stages: usually, and for long lines.
NUMBER(fft_usual_points, 2048, 256, 1)
NUMBER(fft_max_points, 4096, 0, 0, 4096)
// From this length on, a real signal is transformed as half as many complex points.
NUMBER(fft_min_packed_length, 64, 64, 4)

// With more taps, a resize takes its axes one at a time.
NUMBER(resize_max_fused_taps, 64, 64, 1)
// A large pooling window is shared among threads, down to so many inputs each, until there are so
// many threads.
NUMBER(pool_inputs_per_thread, 16, 512, 1)
NUMBER(pool_threads_per_unit, 2048, 256, 1)
// From so many classes on, a workgroup sums the gradient by each label of a margin loss.
NUMBER(margin_team_classes, 64, 64, 1)
