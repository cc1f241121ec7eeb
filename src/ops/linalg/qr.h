#pragma once

// Householder's QR. Q is the product of reflectors I - tau v v^H, with each v below the diagonal.

#include "ops/linalg/blocks.h"

namespace torch_vk::ops {

struct Reflectors {
  at::Tensor factors;  ///< [batch, row, reflector]
  at::Tensor tau;      ///< [batch, reflector]

  /// Multiplies the target by Q, or its adjoint, from the left.
  void apply(const View& target, bool adjoint = false) const;
  /// The first columns of Q.
  void form(const at::Tensor& q) const;
  /// The square R of tall matrices, as a copy.
  at::Tensor triangle() const { return factors.slice(1, 0, tau.size(1)).triu(); }
};

/// Factors a copy.
Reflectors qr_of(const at::Tensor& matrices);

}  // namespace torch_vk::ops
