- own:
    - nll_loss_forward.output
    - nll_loss_backward.grad_input
    - nll_loss2d_forward
    - nll_loss2d_forward.output
    - nll_loss2d_backward
    - nll_loss2d_backward.grad_input
    - binary_cross_entropy
    - binary_cross_entropy.out
    - binary_cross_entropy_backward
    - binary_cross_entropy_backward.grad_input
    - multi_margin_loss
    - multi_margin_loss.out
    - multi_margin_loss_backward
    - multi_margin_loss_backward.grad_input
    - multilabel_margin_loss_forward
    - multilabel_margin_loss_forward.output
    - multilabel_margin_loss_backward
    - multilabel_margin_loss_backward.grad_input
    - _ctc_loss
    - _ctc_loss_backward
  shared:
    - _ctc_loss.Tensor
    - _ctc_loss_backward.Tensor
  gate: [floating]

- composite: [cross_entropy_loss]

- shared: [smooth_l1_loss.out, smooth_l1_loss_backward.grad_input, huber_loss, huber_loss.out,
           huber_loss_backward.out]
- shared: [mse_loss.out, mse_loss_backward, mse_loss_backward.grad_input]
  gate: [floating]
