- own: [_cdist_forward, _cdist_backward, _pdist_forward, _pdist_backward]
  gate: [floating, heavy]
