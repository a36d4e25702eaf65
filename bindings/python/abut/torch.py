"""Gives PyTorch models edge lists whose vectors are differentiable in the positions and the box.

The library finds which pairs there are, and PyTorch then computes their vectors. So forces and
stress come from autograd, to any order.
"""

import weakref
from itertools import count
from typing import Any, NamedTuple

import torch

from ._errors import argument_error
from ._one_shot import pairs
from ._reserved import ReservedRows

__all__ = ["Edges", "PaddedEdgeSearch", "PaddedEdges", "edges"]

Tensor = Any


class Edges(NamedTuple):
    index: Tensor
    """`index` is int64 (2, m), and holds each edge's i and j."""
    shift: Tensor
    """`shift` is int32 (m, 3), and says how many of each box vector to add to j's position."""
    vector: Tensor
    """`vector` is (m, 3), in the type of the positions, and points from i to that image of j."""


class PaddedEdges(NamedTuple):
    j: Tensor
    """`j` is int64 (n, width). A slot with no edge holds its row's own index."""
    mask: Tensor
    """`mask` is bool (n, width), and says which slots hold an edge."""
    shift: Tensor
    """`shift` is int32 (n, width, 3)."""
    vector: Tensor
    """`vector` is (n, width, 3). It is (1, 1, 1) where there is no edge, so that its length has a
    gradient."""
    needed: Tensor
    """`needed` is an int64: 0, or the width that the rows need, or -1 after bad data. Unless it is
    0, there are no edges."""


def _check_box(box: Tensor, batch: Tensor) -> None:
    dimensions = 2 if batch is None else 3
    if box is not None and not (
        isinstance(box, torch.Tensor) and box.ndim == dimensions and box.shape[-2:] == (3, 3)
    ):
        raise argument_error("box must be a tensor of shape (3, 3), or (systems, 3, 3) in a batch")


def _translations(shift: Tensor, boxes: Tensor) -> Tensor:
    """Sums the box vectors by hand, since a matrix product may be made in reduced precision."""
    return (shift.to(boxes.dtype).unsqueeze(-1) * boxes).sum(-2)


def edges(
    positions: Tensor,
    cutoff: float | None = None,
    *,
    box: Tensor = None,
    batch: Tensor = None,
    full: bool = True,
    **more: Any,
) -> Edges:
    """Returns the edges of (n, 3) positions, in both directions unless `full` is False.

    `box` holds the box vectors in its rows. The other keywords are those of `abut.pairs`.
    """
    _check_box(box, batch)
    if more.get("queries") is not None:
        raise argument_error("edges join the particles themselves, and take no queries")
    found = pairs(positions, cutoff, box=box, batch=batch, full=full, shifts=True, **more)
    index = torch.stack([found.i, found.j]).long()
    vector = positions.index_select(0, index[1]) - positions.index_select(0, index[0])
    if box is not None:
        boxes = box.to(positions)
        if batch is not None:
            boxes = boxes.index_select(0, torch.as_tensor(batch, device=index.device)[index[0]])
        vector = vector + _translations(found.shift, boxes)
    return Edges(index, found.shift, vector)


_searches: "weakref.WeakValueDictionary[int, PaddedEdgeSearch]" = weakref.WeakValueDictionary()
_keys = count()


def _search(
    positions: Tensor, box: Tensor, batch: Tensor, key: int, width: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    search = _searches[key]
    rows = search.rows.search(positions, box=box, batch=batch, **search.keywords)
    needed, status = search.rows.needed, search.rows.status
    failure = torch.where((status != 0) & (needed == 0), -1, needed)
    return rows.j.long(), rows.lengths.clone(), rows.shift.clone(), failure


def _shapes(
    positions: Tensor, box: Tensor, batch: Tensor, key: int, width: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    rows = positions.shape[0]
    return (
        positions.new_empty((rows, width), dtype=torch.int64),
        positions.new_empty((rows,), dtype=torch.int32),
        positions.new_empty((rows, width, 3), dtype=torch.int32),
        positions.new_empty((), dtype=torch.int64),
    )


# The compiler takes an operator as one step, and knows its outputs' shapes without running it.
_operator = torch.library.custom_op(
    "abut::padded_rows",
    _search,
    mutates_args=(),
    schema="(Tensor positions, Tensor? box, Tensor? batch, int key, int width)"
    " -> (Tensor, Tensor, Tensor, Tensor)",
)
_operator.register_fake(_shapes)


class PaddedEdgeSearch:
    """Finds edges in rows of a fixed width, inside `torch.compile` or a CUDA graph.

    The tensors that it is made from are only examples: a call must give the same ones, with no more
    particles or systems. `periodic` is a boolean, or one for each axis.
    """

    def __init__(
        self,
        positions: Tensor,
        cutoff: float,
        *,
        width: int,
        box: Tensor = None,
        batch: Tensor = None,
        periodic: Any = None,
        systems: int | None = None,
    ) -> None:
        _check_box(box, batch)
        if batch is not None and box is None and systems is None:
            raise argument_error("a batch with no boxes needs `systems`, the number of them")
        self.keywords: dict[str, Any] = {"periodic": periodic, "systems": systems}
        self.rows = ReservedRows(
            positions, cutoff, width=width, box=box, batch=batch, shifts=True, **self.keywords
        )
        self._width, self._key = width, next(_keys)
        _searches[self._key] = self

    def __call__(self, positions: Tensor, box: Tensor = None, batch: Tensor = None) -> PaddedEdges:
        _check_box(box, batch)
        fixed_box = None if box is None else box.detach()
        j, lengths, shift, needed = _operator(
            positions.detach(), fixed_box, batch, self._key, self._width
        )
        mask = torch.arange(self._width, device=j.device) < lengths.unsqueeze(1)
        j = torch.where(mask, j, torch.arange(j.shape[0], device=j.device).unsqueeze(1))
        shift = shift * mask.unsqueeze(2)
        vector = positions[j] - positions.unsqueeze(1)
        if box is not None:
            boxes = box.to(positions) if batch is None else box.to(positions)[batch].unsqueeze(1)
            vector = vector + _translations(shift, boxes)
        return PaddedEdges(j, mask, shift, torch.where(mask.unsqueeze(2), vector, 1.0), needed)
