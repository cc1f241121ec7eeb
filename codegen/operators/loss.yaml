- own:
    - nll_loss_forward.output
    - nll_loss_backward.grad_input
    - nll_loss2d_forward
    - nll_loss2d_forward.output
    - nll_loss2d_backward
    - nll_loss2d_backward.grad_input
  gate: [floating]
