"""Tests the differentiable edge lists, on the CPU and on CUDA."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
abut_torch = pytest.importorskip("abut.torch")

CUTOFF = 1.5
device = pytest.fixture(
    lambda request: request.param,
    name="device",
    params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)],
)


def structures(device, seed=1):
    rng = np.random.default_rng(seed)
    batch = np.repeat([0, 1, 2], [6, 1, 9])
    boxes = np.eye(3) * np.array([2.0, 1.2, 2.5])[:, None, None] + rng.uniform(-0.1, 0.1, (3, 3, 3))
    x = rng.uniform(-2, 4, (len(batch), 3))
    x, boxes = (torch.tensor(a, device=device, requires_grad=True) for a in (x, boxes))
    return x, boxes, torch.tensor(batch, device=device)


def pair_energy(vector):
    return (CUTOFF - vector.norm(dim=-1)) ** 3


def compact_energy(x, boxes, batch):
    return pair_energy(abut_torch.edges(x, CUTOFF, box=boxes, batch=batch).vector).sum()


def padded_energy(search):
    def energy(x, boxes, batch):
        found = search(x, boxes, batch)
        return (pair_energy(found.vector) * found.mask).sum(), found.needed

    return energy


def test_gradients_match_finite_differences(device):
    x, boxes, batch = structures(device)
    found = abut_torch.edges(x, CUTOFF, box=boxes, batch=batch)
    assert found.index.dtype == torch.int64 and found.index.shape == (2, len(found.vector))
    assert len(found.vector) > 50 and found.vector.norm(dim=1).max() < CUTOFF
    assert torch.autograd.gradcheck(
        lambda a, b: compact_energy(a, b, batch), (x, boxes), fast_mode=True, nondet_tol=1e-9
    )
    assert torch.autograd.gradcheck(
        lambda a, b: compact_energy(a, b[0], None), (x, boxes), fast_mode=True, nondet_tol=1e-9
    )


@pytest.mark.parametrize("compiled", [False, True])
def test_padded_rows_give_the_same_gradients(device, compiled):
    x, boxes, batch = structures(device)
    energy = padded_energy(abut_torch.PaddedEdgeSearch(x, CUTOFF, width=32, box=boxes, batch=batch))
    if compiled:
        energy = torch.compile(energy, fullgraph=True, backend="aot_eager")
    for seed in 2, 3:
        x, boxes, batch = structures(device, seed)
        total, needed = energy(x, boxes, batch)
        expected = torch.autograd.grad(compact_energy(x, boxes, batch), (x, boxes))
        torch.testing.assert_close(torch.autograd.grad(total, (x, boxes)), expected)
        assert needed == 0


def test_an_overflow_gives_the_width(device):
    x = torch.zeros(9, 3, device=device)
    found = abut_torch.PaddedEdgeSearch(x, CUTOFF, width=4)(x)
    assert found.needed == 8 and found.needed.device == x.device and not found.mask.any()


@pytest.mark.gpu
def test_in_a_cuda_graph():
    x, boxes, batch = (tensor.detach() for tensor in structures("cuda"))
    energy = padded_energy(abut_torch.PaddedEdgeSearch(x, CUTOFF, width=32, box=boxes, batch=batch))
    energy(x, boxes, batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total, needed = energy(x, boxes, batch)
    moved, strained, _ = (tensor.detach() for tensor in structures("cuda", 2))
    x.copy_(moved), boxes.copy_(strained)
    graph.replay()
    torch.testing.assert_close(total, compact_energy(x, boxes, batch))
    assert needed == 0
    x[0, 0] = torch.nan
    graph.replay()
    assert needed == -1 and total == 0
