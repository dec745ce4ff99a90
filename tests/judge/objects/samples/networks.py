"""A solution for the suite in with_torch.py."""

import torch
from torch import nn


def square(x):
    return x * x


def modes():
    return torch.is_grad_enabled(), torch.is_inference_mode_enabled()


def zeros():
    return torch.zeros(2)


def slope(y, x):
    return torch.autograd.grad(y.sum(), x, create_graph=True)[0]


def without_gradients(function, x):
    with torch.no_grad():
        return function(x)


def cell(state, weight):
    return torch.tanh(state * weight)


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(context, gradient):
        return 3 * context.saved_tensors[0] ** 2 * gradient


class Net(nn.Module):
    def __init__(self, width=3):
        super().__init__()
        self.first, self.last = nn.Linear(2, width), nn.Linear(width, 1)
        self.register_buffer("shift", torch.zeros(1))

    def forward(self, x):
        return self.last(torch.tanh(self.first(x))) + self.shift


class Descent(torch.optim.Optimizer):
    def __init__(self, weights, lr):
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weight in group["params"]:
                weight -= group["lr"] * weight.grad


def train(model, optimiser, x, y, steps, scheduler=None):
    model.train()
    for _ in range(steps):
        optimiser.zero_grad()
        loss = nn.functional.mse_loss(model(x), y)
        loss.backward()
        optimiser.step()
        if scheduler:
            scheduler.step()
    return loss.item()


def error(model, x, y):
    return nn.functional.mse_loss(model(x), y)
