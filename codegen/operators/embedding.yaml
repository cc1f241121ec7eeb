- own: [embedding_dense_backward, _embedding_bag, _embedding_bag_forward_only,
        _embedding_bag_dense_backward, _embedding_bag_per_sample_weights_backward]
  shared: [_embedding_bag_backward]
  gate: [floating]
- own: [embedding_renorm_]
  gate: [floating, complex]
