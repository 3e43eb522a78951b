"""Windows as ONNX's own convolutions and pooling. Values come and go as (positions, rows, channels)."""

from dataclasses import dataclass

import numpy as np

from ...grammar.ir.operators import REDUCTIONS
from ...grammar.ir.windows import Table, Window
from ..contract import Array
from .onnx_nodes import Nodes


@dataclass(frozen=True)
class Kernel:
    graph: Nodes
    window: Window

    @property
    def _taps(self) -> list[Table]:
        """Along each axis, the taps that exist, counted from the first of them."""
        return [used - used[0] for used, _ in (axis.reached() for axis in self.window)]

    @property
    def _attributes(self) -> dict[str, list[int]]:
        return {
            "kernel_shape": [int(taps[-1]) + 1 for taps in self._taps],
            "strides": [axis.taps.stride or 1 for axis in self.window],
        }

    @property
    def _dilations(self) -> list[int]:
        return [axis.taps.dilation for axis in self.window]

    @property
    def _pads(self) -> list[int]:
        """Before each axis, and then after each. A negative one cuts off what no tap reaches."""
        before, after = [], []
        for axis in self.window:
            offsets = axis.reached()[0] * axis.taps.dilation - axis.taps.padding
            before.append(-int(offsets[0]))
            after.append(int(offsets[-1]) + (axis.targets - 1) * axis.taps.stride + 1 - axis.sources)
        return before + after

    def convolved(self, signals: str, weights: Array, paired: bool) -> str:
        """`weights` has a row for each tap and far channel."""
        (rows, columns), channels = self._taps, weights.shape[1]
        kernel = np.zeros((rows[-1] + 1, columns[-1] + 1, len(weights) // self.window.taps, channels))
        kernel[np.ix_(rows, columns)] = weights.reshape(len(rows), len(columns), -1, channels)
        image = self._padded(self._image(signals), [min(pad, 0) for pad in self._pads], 0)
        pads, groups = [max(pad, 0) for pad in self._pads], channels if paired else 1
        filters = self.graph.constant(kernel.transpose(3, 2, 0, 1))
        attributes = self._attributes | {"pads": pads, "dilations": self._dilations}
        return self._positions(self.graph.add("Conv", image, filters, group=groups, **attributes))

    def pooled(self, signals: str, reduction: str) -> str | None:
        """None if ONNX has no such pooling."""
        if reduction not in ("max", "sum") or self._dilations != [1, 1]:
            return None
        image = self._padded(self._image(signals), self._pads, REDUCTIONS[reduction].empty)
        if reduction == "max":
            return self._positions(self.graph.add("MaxPool", image, **self._attributes))
        mean = self._positions(self.graph.add("AveragePool", image, **self._attributes))
        return self.graph.add("Mul", mean, self.graph.constant(np.prod(self._attributes["kernel_shape"])))

    def _image(self, signals: str) -> str:
        by_channel = self.graph.add("Transpose", signals, perm=[1, 2, 0])
        return self.graph.reshaped(by_channel, 0, 0, *(axis.sources for axis in self.window))

    def _padded(self, image: str, pads: list[int], fill: float) -> str:
        graph = self.graph
        return (
            graph.add("Pad", image, graph.whole(*pads), graph.constant(fill, 0), graph.whole(2, 3))
            if any(pads)
            else image
        )

    def _positions(self, image: str) -> str:
        targets = [axis.targets for axis in self.window]
        if any(axis.taps.stride == 0 and axis.targets > 1 for axis in self.window):
            image = self.graph.add("Expand", image, self.graph.whole(*targets))
        return self.graph.add("Transpose", self.graph.reshaped(image, 0, 0, targets[0] * targets[1]), perm=[2, 0, 1])
