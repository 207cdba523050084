"""Recurrent layers.

Each maps inputs (steps, rows, input_size), a state (rows, state_size) and a mask (steps, rows, 1), which is 0
where the state is cleared before a step, to outputs (steps, rows, output_size) and the last state.
"""

import torch
from torch import Tensor, nn

from hideseek.rl.models.layers import make_linear


class GatedMemory(nn.Module):
    """Gates depend on the input alone, so all steps share one matrix product and only a blend is sequential."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.state_size, self.output_size = size, input_size
        self.gate, self.candidate = make_linear(input_size, size, gain=1), make_linear(input_size, size, gain=1)
        self.out = make_linear(input_size + size, input_size)
        with torch.no_grad():  # from units that follow the input to units that hold for about 50 steps
            self.gate.bias.copy_(torch.linspace(1, -4, size))

    def forward(self, inputs: Tensor, state: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs and the last state."""
        states = []
        for gate, candidate, mask in zip(self.gate(inputs).sigmoid(), self.candidate(inputs), masks, strict=True):
            state = torch.lerp(state * mask, candidate, gate)
            states.append(state)
        return self.out(torch.cat([inputs, torch.stack(states)], dim=-1)).relu_(), state


class LstmMemory(nn.Module):
    """The paper's: an LSTM and a layer norm. The state is the output and the cell, concatenated."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.state_size, self.output_size = 2 * size, size
        self.cell, self.norm = nn.LSTMCell(input_size, size), nn.LayerNorm(size)

    def forward(self, inputs: Tensor, state: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs and the last state."""
        output, cell = state.chunk(2, dim=1)
        outputs = []
        for step_input, mask in zip(inputs, masks, strict=True):
            output, cell = self.cell(step_input, (output * mask, cell * mask))
            outputs.append(output)
        return self.norm(torch.stack(outputs)), torch.cat([output, cell], dim=1)


MEMORIES: dict[str, type[GatedMemory | LstmMemory]] = {"gated": GatedMemory, "lstm": LstmMemory}
