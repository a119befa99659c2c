"""SOAP (Vyas et al., arXiv 2409.11321): Adam, run in the eigenbasis of each weight matrix's gradients.

Small regression networks are badly conditioned, and the rotation undoes much of that.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.9, 0.99
LARGEST_ROTATED_SIDE = 256
OBSERVE_EVERY, REBASE_EVERY = 4, 64
FLOOR = 1e-3
"""Gradients below this share of the mean size are not scaled up: they may be mere rounding."""


class Soap:
    """The optimiser's state. It holds no parameters, so it can pass to a copy of the network."""

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        self.steps = 0
        self.shapes = [(len(p), p[0].numel()) if p.ndim > 1 else (p.numel(),) for p in parameters]
        # Flat buffers let one call update every parameter.
        self.mean = parameters[0].new_zeros(sum(p.numel() for p in parameters))
        self.square, self.work = torch.zeros_like(self.mean), torch.zeros_like(self.mean)
        self.parts = self._split(self.work)
        self.covariances = [
            {
                axis: self.mean.new_zeros(side, side)
                for axis, side in enumerate(shape)
                if len(shape) == 2 and 1 < side <= LARGEST_ROTATED_SIDE
            }
            for shape in self.shapes
        ]
        self.bases: list[dict[int, Tensor]] = [{} for _ in parameters]

    def copy(self) -> Soap:
        """A state that can go on without changing this one."""
        twin = copy.copy(self)
        twin.mean, twin.square = self.mean.clone(), self.square.clone()
        twin.covariances = [{axis: value.clone() for axis, value in own.items()} for own in self.covariances]
        twin.bases = [dict(own) for own in self.bases]
        return twin

    @torch.no_grad()
    def step(self, parameters: Sequence[Tensor], gradients: Sequence[Tensor], rate: float) -> None:
        matrices = [gradient.reshape(shape) for gradient, shape in zip(gradients, self.shapes, strict=True)]
        if self.steps % OBSERVE_EVERY == 0:
            self._observe(matrices)
        if self.steps % REBASE_EVERY == 0 or self.steps in (4, 16):
            self._rebase()
        self.steps += 1
        for matrix, bases, part in zip(matrices, self.bases, self.parts, strict=True):
            part.copy_(_into(matrix, bases))
        self.mean.lerp_(self.work, 1 - MOMENTUM)
        self.square.lerp_(self.work.square_(), 1 - MEMORY)
        size = self.square.sqrt()
        torch.div(self.mean, size.add_(size.mean(), alpha=FLOOR).add_(1e-30), out=self.work)
        rate *= math.sqrt(1 - MEMORY**self.steps) / (1 - MOMENTUM**self.steps)
        for parameter, bases, part in zip(parameters, self.bases, self.parts, strict=True):
            parameter.sub_(_out_of(part, bases).view(parameter.shape), alpha=rate)

    def _split(self, flat: Tensor) -> list[Tensor]:
        pieces = flat.split([math.prod(shape) for shape in self.shapes])
        return [piece.view(shape) for piece, shape in zip(pieces, self.shapes, strict=True)]

    def _observe(self, matrices: Sequence[Tensor]) -> None:
        for matrix, covariances in zip(matrices, self.covariances, strict=True):
            for axis, covariance in covariances.items():
                rows = matrix.T if axis else matrix
                covariance.addmm_(rows, rows.T, beta=MEMORY**OBSERVE_EVERY)

    def _rebase(self) -> None:
        """Move to the current eigenvectors, and carry Adam's two moments along."""
        moments = zip(self._split(self.mean), self._split(self.square), strict=True)
        for (mean, square), covariances, bases in zip(moments, self.covariances, self.bases, strict=True):
            turns = {}
            for axis, covariance in covariances.items():
                if not 0 < (trace := float(covariance.trace())) < math.inf:
                    continue
                # The shift leaves the eigenvectors alone, and keeps dead units from stalling the solver.
                shifted = covariance.double() / trace
                shifted.diagonal().add_(1e-9)
                new = torch.linalg.eigh(shifted).eigenvectors.to(covariance.dtype)
                turns[axis] = bases[axis].T @ new if axis in bases else new
                bases[axis] = new
            mean.copy_(_into(mean, turns))
            square.copy_(_into(square, {axis: turn.square() for axis, turn in turns.items()}))


def _into(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    for axis, basis in bases.items():
        matrix = matrix.mm(basis) if axis else basis.t().mm(matrix)
    return matrix


def _out_of(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    for axis, basis in bases.items():
        matrix = matrix.mm(basis.t()) if axis else basis.mm(matrix)
    return matrix
