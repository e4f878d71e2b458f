from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class WarmRMSprop(torch.optim.Optimizer):
    """RMSProp as TensorFlow 1 has it. Its mean square starts at one, so its
    first steps are small, where those of torch's would undo pre-training.
    """

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        super().__init__(params, {'lr': lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for param in group['params']:
                if param.grad is None:
                    continue
                grad, state = param.grad, self.state[param]
                if not state:
                    state['mean_square'] = torch.ones_like(param)
                mean_square = state['mean_square']
                # The epsilon under the root, carried in the average itself.
                scratch = torch.addcmul(grad.new_full((), 1e-10), grad, grad)
                torch.rsqrt(mean_square.lerp_(scratch, 0.1), out=scratch)
                param.addcmul_(grad, scratch, value=-group['lr'])
