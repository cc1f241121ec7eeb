- shared: [addbmm, addbmm_, addbmm.out, addr, addr.out, linalg_cross.out]
  own: [mm.out, addmm.out, _addmm_activation.out, bmm.out, baddbmm.out, addmv.out, dot, vdot,
        _int_mm, _int_mm.out, _compute_linear_combination, _compute_linear_combination.out, trace]
  gate: [complex]
