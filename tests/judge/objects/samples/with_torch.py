"""An ordinary pytest suite for networks.py, as a course on deep learning would write it."""

import copy

import pytest
import torch
import work
from torch import nn
from torch.autograd import grad, gradcheck, gradgradcheck
from torch.testing import assert_close

X = torch.tensor([[0.0, 1.0], [1.0, 0.5], [2.0, -1.0], [-1.0, 0.0]])
Y = X @ torch.tensor([[1.0], [-2.0]])


def leaf(*values):
    return torch.tensor(values, dtype=torch.double, requires_grad=True)


def trained(model, optimiser, steps, scheduler=None):
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.mse_loss(model(X), Y).backward()
        optimiser.step()
        if scheduler:
            scheduler.step()
    return model


def twin_of(net):
    twin = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1))
    twin[0].load_state_dict(net.first.state_dict())
    twin[2].load_state_dict(net.last.state_dict())
    return twin


def test_modes():
    net = work.Net()
    with torch.no_grad():
        assert work.modes() == (False, False)
        assert not net(X).requires_grad
    with torch.inference_mode():
        assert work.modes() == (False, True)
        weight, _ = net.first.weight, net(X)
    net(X).sum().backward()
    assert weight.grad is not None
    assert not work.without_gradients(lambda x: 2 * x, leaf(1)).requires_grad


def test_default_type():
    torch.set_default_dtype(torch.double)
    try:
        assert work.zeros().dtype == torch.double
    finally:
        torch.set_default_dtype(torch.float)
    assert work.zeros().dtype == torch.float


@pytest.mark.parametrize(
    "fill",
    [
        lambda layer: layer.weight.zero_(),
        lambda layer: layer.weight.data.fill_(0),
        lambda layer: setattr(layer.weight, "data", torch.zeros(1, 3)),
        lambda layer: setattr(layer, "weight", nn.Parameter(torch.zeros(1, 3))),
        lambda layer: nn.init.zeros_(layer.weight),
        lambda layer: layer.state_dict()["weight"].zero_(),
        lambda layer: layer.load_state_dict({"weight": torch.zeros(1, 3)}, strict=False),
        lambda layer: layer.apply(lambda each: nn.init.zeros_(each.weight)),
    ],
)
def test_setting_weights(fill):
    net = work.Net()
    before = net(X)
    with torch.no_grad():
        fill(net.last)
        net.last.bias.copy_(torch.tensor([2.0]))
        net.shift.fill_(1)
    assert_close(net(X), torch.full_like(before, 3.0))
    assert not net.last.weight.any()


def test_view_of_weights_that_outlives_them():
    net = work.Net()
    weights = net.last.weight.data
    net(X)
    weights.zero_()
    assert_close(net(X), net.last.bias.expand(4, 1))


def test_gradcheck():
    assert gradcheck(work.square, (leaf(1, -2, 3),))
    assert gradgradcheck(work.square, (leaf(1, -2, 3),))
    assert gradcheck(work.Cube.apply, (leaf(1, -2),))
    assert gradcheck(work.Net().double(), (X.double().requires_grad_(),))


def test_autograd_grad():
    x = leaf(3)
    inner = 2 * x
    y = work.cell(inner, x) + work.square(inner)
    wanted = torch.tanh(inner * x) + inner * inner
    assert_close(grad(y, (x, inner), retain_graph=True), grad(wanted, (x, inner)))
    assert x.grad is None
    (first,) = grad(work.square(x) * x, x, create_graph=True)
    assert (first.item(), grad(first, x)[0].item()) == (27, 18)


def test_autograd_grad_in_student_code():
    x = leaf(2)
    slope = work.slope(x**3, x)
    slope.backward()
    assert (slope.item(), x.grad.item()) == (12, 12)


def test_gradients_of_weights():
    twin = twin_of(net := work.Net())
    loss, wanted = net(X).pow(2).sum(), grad(twin(X).pow(2).sum(), list(twin.parameters()))
    assert_close(grad(loss, list(net.parameters()), retain_graph=True), wanted)
    net.zero_grad()
    loss.backward()
    assert_close([weight.grad for weight in net.parameters()], list(wanted))


def test_weights_too_large_to_go_with_a_result():
    net = work.Net(1_100_000)
    net(X[:1]).sum().backward()
    assert net.last.bias.grad.item() == 1
    assert net.first.weight.grad.any()


def test_long_chain():
    weight = leaf(1.5)
    state = wanted = torch.ones(1, dtype=torch.double)
    for _ in range(60):
        state, wanted = work.cell(state + 0.1, weight), torch.tanh((wanted + 0.1) * weight)
    assert_close(grad(state, weight), grad(wanted, weight))


def test_loss_of_the_tests_model():
    twin = copy.deepcopy(model := nn.Linear(2, 1))
    work.square(model(X)).sum().backward()
    work.error(model, X, Y).backward()
    (twin(X).pow(2).sum() + nn.functional.mse_loss(twin(X), Y)).backward()
    assert_close(model.weight.grad, twin.weight.grad)


def test_model_and_optimiser_of_the_tests():
    twin = copy.deepcopy(model := nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 1)))
    optimiser = torch.optim.Adam(model.parameters(), 0.1)
    for _ in range(2):
        work.train(model, optimiser, X, Y, 3)
    trained(twin, torch.optim.Adam(twin.parameters(), 0.1), 6)
    assert_close(model.state_dict(), twin.state_dict())


def test_students_model_and_the_tests_optimiser():
    twin = twin_of(net := work.Net())
    optimisers = [torch.optim.SGD(each.parameters(), 0.1, 0.9) for each in (net, twin)]
    schedulers = [torch.optim.lr_scheduler.StepLR(each, 2) for each in optimisers]
    work.train(net, optimisers[0], X, Y, 5, schedulers[0])
    assert_close(net(X), trained(twin, optimisers[1], 5, schedulers[1])(X))


def test_training_loop_in_the_test():
    twin = twin_of(net := work.Net())
    for model in (net, twin):
        trained(model, torch.optim.SGD(model.parameters(), 0.1), 20)
    assert_close(net(X), twin(X))


def test_students_optimiser():
    twin = copy.deepcopy(model := nn.Linear(2, 1))
    trained(model, work.Descent(model.parameters(), 0.1), 5)
    assert_close(model.weight, trained(twin, torch.optim.SGD(twin.parameters(), 0.1), 5).weight)


def test_model_of_the_tests_own_class():
    class Line(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(2, 1)

        def forward(self, x):
            return self.layer(x)

    twin = copy.deepcopy(model := Line())
    work.train(model, torch.optim.SGD(model.parameters(), 0.1), X, Y, 5)
    assert_close(model(X), trained(twin, torch.optim.SGD(twin.parameters(), 0.1), 5)(X))
