"""A small convolutional network for states that are images."""

from __future__ import annotations

from dataclasses import dataclass, field

from _qdepth_base.checks import whole_number
from qdepth.learn.architectures import require_widths
from qdepth.learn.neural import NeuralFit, fit_network
from qdepth.learn.regression import Fit, Regression
from qdepth.learn.scaling import Scaling
from qdepth.learn.training import Training


@dataclass(frozen=True)
class ImageCNN:
    """Two convolutions, of `filters` and twice as many channels, then dense layers of `hidden` widths.

    States have shape (n, H, W), (n, C, H, W) or (n, H, W, C), of any numeric type and range.

    Attributes:
        channels_first: By default the channels are the shorter of the first and last axes.

    The first stride brings the shorter side to about ten, and the dense layers see the 4 × 4 lowest spatial
    frequencies of each channel. That suits the simple scenes of control tasks, but not photographs.

    Examples:
        >>> problem = Regression(np.zeros((2, 16, 16)), np.zeros(2, int), np.full(2, 3.0), n_actions=1)
        >>> ImageCNN().fit(problem).predict(np.ones((1, 16, 16)))
        array([[3.]])
    """

    filters: int = 8
    hidden: tuple[int, ...] = (64,)
    channels_first: bool | None = None
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        whole_number(self.filters, "filters")
        require_widths(self.hidden)

    def fit(self, problem: Regression, later: Fit | None = None) -> NeuralFit:
        shape = problem.states.shape[1:]
        if len(shape) not in (2, 3):
            raise ValueError(
                "The image network needs states of shape (height, width), with channels first or last if "
                f"there are any; got shape {shape}. Use an MLP for other states."
            )
        first = shape[0] <= shape[-1] if self.channels_first is None else self.channels_first
        body = {
            "shape": list(shape),
            "channel_axis": 1 if first else 3,
            "filters": int(self.filters),
            "hidden": [int(width) for width in self.hidden],
        }
        scaling = Scaling.for_images(problem.states)
        return fit_network({"kind": "image", "body": body}, scaling, self.training, problem, later)
