- shared: [addbmm, addbmm_, addbmm.out]
  own: [mm.out, addmm.out, _addmm_activation.out, bmm.out, baddbmm.out]
  gate: [complex, heavy]
- shared: [addr, addr.out, linalg_cross.out]
  own: [addmv.out, dot, vdot, _int_mm, _int_mm.out, _compute_linear_combination,
        _compute_linear_combination.out, trace]
  gate: [complex]
- own: [_grouped_mm]
# The CPU has no such overloads. Without a wider result they call the plain ones, which have gates.
- own: [mm.dtype, mm.dtype_out, bmm.dtype, bmm.dtype_out, addmm.dtype, addmm.dtype_out,
        baddbmm.dtype, baddbmm.dtype_out]
  gate: [any_dtype]
