// Stores alpha * sum + beta * addend in `result`: [batch, ROW_RANK row dimensions, column].

#ifdef GROUPED_ROWS
Index first_stored_row, end_stored_row;  // the others are other groups'
#define is_stored(row, column) \
  (row >= first_stored_row && row < end_stored_row && column < args.columns)
#else
#define is_stored(row, column) (row < args.rows && column < args.columns)
#endif

Index result_offset(Index batch, Index row, Index column) {
  Index offset = batch * result_stride(0) + column * result_stride(ROW_RANK + 1);
#if ROW_RANK > 1
  [[unroll]] for (int d = ROW_RANK; d > 1; --d) {
    offset += peel(row, args.row_sizes[d - 2]) * result_stride(d);
  }
#endif
  return offset + row * result_stride(1);
}

T finished(Index batch, Index row, Index column, T sum) {
#ifdef HAS_alpha
  sum = math_mul(sum, args.alpha);
#endif
#ifdef HAS_addend
  // A complex product with 1 would turn an infinite addend into NaN.
  T addend = load_addend(batch, row, column);
  sum += T_IS_COMPLEX == 1 && args.beta == as_T(1) ? addend : math_mul(args.beta, addend);
#endif
  return sum;
}

void emit(Index batch, Index row, Index column, T sum) {
  if (is_stored(row, column)) {
    store_result_at(result_offset(batch, row, column), finished(batch, row, column, sum));
  }
}

#ifdef RESULT_VECTOR
// Four neighbours along the result's fast axis.
void emit4(Index batch, Index row, Index column, T4 sums) {
  const int down = RESULT_ALONG_ROWS;
  const int right = 1 - down;
#if RESULT_VECTOR
  if (is_stored(row, column)) {
    [[unroll]] for (int e = 0; e < 4; ++e) {
      sums[e] = finished(batch, row + e * down, column + e * right, sums[e]);
    }
    store4_result_at(result_offset(batch, row, column), sums);
  }
#else
  for (int e = 0; e < 4; ++e) {
    emit(batch, row + e * down, column + e * right, sums[0]);
    sums = T4(sums[1], sums[2], sums[3], sums[0]);
  }
#endif
}
#endif
