- shared: [linalg_lu_factor_ex.out, linalg_lu.out, linalg_lu_solve.out, linalg_inv_ex.inverse,
           _linalg_solve_ex.result, _linalg_det.result, _linalg_slogdet.sign,
           linalg_cholesky_ex.L, "cholesky?", "cholesky.out?", cholesky_inverse, cholesky_inverse.out,
           triangular_solve.X, geqrf, geqrf.a, linalg_qr.out, linalg_householder_product,
           linalg_householder_product.out, ormqr, ormqr.out, linalg_ldl_factor_ex.out,
           linalg_ldl_solve.out]
  own: [_cholesky_solve_helper, linalg_solve_triangular, linalg_solve_triangular.out,
        linalg_matrix_exp, _linalg_svd.U, _linalg_eigh.eigenvalues, linalg_lstsq.out]
  gate: [floating, complex, heavy]
- shared: [lu_unpack.out]
  gate: [complex]
