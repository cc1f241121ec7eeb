// Stands in for workgroup_index(); see sweep.h. Surplus workgroups stay past the end.
Index swept_workgroup() {
  Index index = workgroup_index();
#ifdef HAS_sweep_start
  if (index <= args.sweep_start) return args.sweep_start - index;
#endif
  return index;
}
