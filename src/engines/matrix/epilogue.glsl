// Finishes a sum as Epilogue says, into `result`: [batch, ROW_RANK row dimensions, column].

// What comes before these is another tile's, or another group's.
Index first_stored_row = 0, first_stored_column = 0;
#ifdef GROUPED_ROWS
Index end_stored_row;
#else
#define end_stored_row args.rows
#endif

bool is_stored(Index row, Index column) {
  return all(bvec4(row >= first_stored_row, row < end_stored_row, column >= first_stored_column,
                   column < args.columns));
}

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
#ifdef HAS_row_factors
  sum *= load_row_factors(row);
#endif
#ifdef HAS_column_factors
  sum *= load_column_factors(column);
#endif
#ifdef HAS_alpha
  sum = math_mul(sum, args.alpha);
#endif
#ifdef HAS_addend
  // A complex product with 1 would turn an infinite addend into NaN.
  T addend = load_addend(batch, ADDEND_IS_BIAS != 0 ? 0 : row, column);
  sum += T_IS_COMPLEX == 1 && args.beta == as_T(1) ? addend : math_mul(args.beta, addend);
#endif
#ifdef FUNCTION
  sum = FUNCTION(narrow(sum));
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
T4 finished4(Index batch, Index row, Index column, T4 sums) {
  [[unroll]] for (int e = 0; e < 4; ++e) {
    sums[e] = finished(batch, row + e * RESULT_ALONG_ROWS, column + e * (1 - RESULT_ALONG_ROWS),
                       sums[e]);
  }
  return sums;
}

#if RESULT_VECTOR
void put4(Index offset, T4 values) {
#ifdef KEEPS_RESULTS
  [[unroll]] for (int e = 0; e < 4; ++e) products[e] = narrow(values[e]);
  take_share(args.results_before + offset);
  if (KEEPS_RESULTS == 0) return;
#endif
  store4_result_at(offset, values);
}
#endif

void emit4(Index batch, Index row, Index column, T4 sums) {
#if RESULT_VECTOR
  if (is_stored(row, column)) {
    put4(result_offset(batch, row, column), finished4(batch, row, column, sums));
  }
#else
  for (int e = 0; e < 4; ++e) {
    emit(batch, row + e * RESULT_ALONG_ROWS, column + e * (1 - RESULT_ALONG_ROWS), sums[0]);
    sums = T4(sums[1], sums[2], sums[3], sums[0]);
  }
#endif
}
#endif
