"""Each loss against a literal transcription of its equation in Nada et al."""

from dataclasses import replace
from math import exp, log

import pytest

pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("librosa", reason="needs the train extra")

import numpy as np
import torch

from sceneaware_metrics import SettingError
from sceneaware_metrics.training import fitting
from sceneaware_metrics.training.fitting import compute_event_loss, compute_scene_loss
from sceneaware_metrics.training.model import Model
from sceneaware_metrics.training.settings import (
    METHODS,
    DataSummary,
    Method,
    Recipe,
    Settings,
    choose_methods,
)

N, M = 3, 2


def equation_1(y, z):
    return -(z * y.log()).sum()


def equation_2(y, z):
    return -(z * y.log() + (1 - z) * (1 - y).log()).sum()


def equations_4_and_5(last, before_last, temperature):
    w = [a / b for a, b in zip(last, before_last, strict=True)]
    return [len(w) * exp(w_k / temperature) / sum(exp(w_i / temperature) for w_i in w) for w_k in w]


def equation_6(y_n, z_n, y_m, z_m, weights):
    scenes = -(weights[:N] * (z_n * y_n.log())).sum()
    return scenes - (weights[N:] * (z_m * y_m.log() + (1 - z_m) * (1 - y_m).log())).sum()


def equation_8(y, z, eta):
    return -((1 - y) ** eta * z * y.log()).sum()


def equation_9(y, z, gamma, zeta):
    return -((1 - y) ** gamma * z * y.log() + y**zeta * (1 - z) * (1 - y).log()).sum()


def published_loss(name, y_n, z_n, y_m, z_m, dwa_weights):
    return {
        "cnn": lambda: equation_1(y_n, z_n),
        "crnn": lambda: equation_2(y_m, z_m),
        "mtl": lambda: 0.001 * equation_1(y_n, z_n) + equation_2(y_m, z_m),
        "mtl-dwa": lambda: equation_6(y_n, z_n, y_m, z_m, dwa_weights),
        "mtl-mfl1": lambda: equation_8(y_n, z_n, 1) + equation_9(y_m, z_m, 1, 1),
        "mtl-mfl2": lambda: 0.001 * equation_8(y_n, z_n, 1) + equation_9(y_m, z_m, 1, 0.0625),
    }[name]()


def small_model(name, device="cpu"):
    data = DataSummary(16000, ["a", "b", "c"], ["x", "y"], "", "")
    return Model(
        Settings(METHODS[name], 0, Recipe(channels=2, learning_rate=0.01), data),
        torch.device(device),
    )


@pytest.fixture
def examples():
    random = np.random.default_rng(0)
    lengths = [500, 500, 130]
    features = [random.normal(3, 2, (frames, 64)).astype(np.float32) for frames in lengths]
    active = [random.random((frames, M)) < 0.3 for frames in lengths]
    return list(map(fitting.Example, features, active, [0, 1, 2]))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", METHODS)
def test_a_third_epoch_descends_the_published_loss(name, examples):
    model = small_model(name)
    seen = {}

    def record(_network, inputs, logits):
        seen.update(features=inputs[0], logits=logits)
        for head in (head for head in logits if head is not None):
            head.retain_grad()

    model.network.register_forward_hook(record)
    for _ in range(3):
        fitting.train_epoch(model, examples)

    first, second = (epoch[0].sum(0).tolist() for epoch in model.history[:2])
    weights = torch.tensor(equations_4_and_5(second, first, 1.0))
    heads = [torch.zeros(3, 500, 1) if h is None else h for h in seen["logits"]]
    exact = [head.detach().double().requires_grad_() for head in heads]
    total = 0
    for row, features in enumerate(seen["features"]):
        clip = [example.features[0, 0] for example in examples].index(features[0, 0].item())
        z_n, z_m = torch.eye(N)[clip], torch.tensor(examples[clip].active).double()
        y_n, y_m = exact[0][row].softmax(0), exact[1][row, : len(z_m)].sigmoid()
        total = total + published_loss(name, y_n, z_n, y_m, z_m, weights)
    (total / 3).backward()

    for head, expected in zip(seen["logits"], exact, strict=True):
        assert (head is None) == (expected.grad is None)
        if head is not None:
            torch.testing.assert_close(head.grad.double(), expected.grad, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("eta", [0, 0.5, 2])
def test_scene_loss_is_equation_8(eta):
    logits, scenes = 3 * torch.randn(5, N, dtype=torch.float64), torch.tensor([0, 2, 1, 1, 0])
    expected = equation_8(logits.softmax(1), torch.eye(N)[scenes], eta)
    torch.testing.assert_close(compute_scene_loss(logits, scenes, eta)[0].sum(), expected)


@pytest.mark.parametrize(("gamma", "zeta"), [(0, 0), (1, 0.0625), (0.3, 2)])
def test_event_loss_is_equation_9_without_the_padding(gamma, zeta):
    logits, active = 3 * torch.randn(2, 9, M, dtype=torch.float64), torch.rand(2, 9, M) < 0.4
    mask = torch.arange(9) < torch.tensor([[9], [4]])
    loss, focus, _ = compute_event_loss(logits, active, mask, gamma, zeta)
    y, z = logits[mask].sigmoid(), active[mask].double()
    torch.testing.assert_close(loss.sum(), equation_9(y, z, gamma, zeta))
    torch.testing.assert_close(focus[0], ((1 - y) ** gamma * z).sum(0))
    torch.testing.assert_close(focus[1], (y**zeta * (1 - z)).sum(0))


@pytest.mark.parametrize("exponent", [0, 0.0625, 1])
def test_gradients_are_finite_where_y_is_0_or_1(exponent):
    logits = torch.tensor([[-1e4, 1e4], [-1e4, 1e4]], requires_grad=True)
    active, mask = torch.tensor([[[True, True], [False, False]]]), torch.ones(1, 2, dtype=bool)
    for totals in (
        compute_event_loss(logits[None], active, mask, exponent, exponent),
        compute_scene_loss(logits, torch.tensor([0, 1]), exponent),
    ):
        (gradient,) = torch.autograd.grad(totals[0].sum(), logits)
        assert gradient.isfinite().all()
        assert gradient[0, 0] == -1  # a confident miss is still corrected


def compute_weights(last, before_last, temperature):
    """Compute the weights of the epoch after two epochs with the given losses."""
    model = small_model("mtl-dwa")
    model.settings = replace(model.settings, method=Method(temperature=temperature))
    model.history = [torch.tensor([[losses]]) for losses in (before_last, last)]
    return fitting.compute_dynamic_weights(model, 2)


def test_dynamic_weight_average_is_equations_4_and_5():
    last, before_last = [1.0, 4.0, 0.5], [2.0, 3.0, 0.5]
    weights = compute_weights(last, before_last, 2.0)
    assert weights.tolist() == pytest.approx(equations_4_and_5(last, before_last, 2.0))


def test_dynamic_weight_average_survives_losses_of_0():
    weights = compute_weights([0.0, 5, 2], [0.0, 0, 2], 1.0)
    assert weights.tolist() == [1, 1, 1]
    extreme = compute_weights([1e30, 1], [1e-40, 1], 1.0)
    assert extreme.tolist() == [2, 0]


def test_history_has_weights_of_1_for_two_epochs(examples):
    model = small_model("mtl-dwa")
    for _ in range(3):
        fitting.train_epoch(model, examples)
    table = fitting.tabulate_history(model)
    first, last = table[table["epoch"] == 1], table.query("epoch == 3 and part != 'inactive'")
    assert (table.loc[table["epoch"] < 3, "weight"] == 1).all()
    assert last["weight"].sum() == pytest.approx(N + M)
    assert last["weight"].nunique() == N + M
    losses = fitting.average_losses(fitting.tabulate_history(model, first_epoch=2))
    loss, _, terms = model.history[2]
    heads = {"scene": slice(N), "event": slice(N, None)}
    means = {head: float(loss[:, k].sum() / terms[:, k].sum()) for head, k in heads.items()}
    assert losses.to_dict("index") == {3: pytest.approx(means)}
    assert first["terms"].sum() == 3 + 1130 * M
    assert first["loss"].sum() / first["terms"].sum() == pytest.approx(log(2), rel=0.1)


def test_normalisation_is_that_of_the_real_training_frames(examples):
    model = small_model("crnn")
    for example in examples:
        example.features[:, 5] = -23
    fitting.train_epoch(model, examples)
    frames = np.concatenate([example.features for example in examples])
    np.testing.assert_allclose(model.network.mean, frames.mean(0), rtol=1e-4)
    np.testing.assert_allclose(model.network.deviation, frames.std(0).clip(0.1), rtol=1e-4)


def test_a_step_keeps_every_tensor_on_the_models_device(monkeypatch):
    """The meta device stands in for a GPU: it refuses to mix with tensors on the CPU."""
    model = small_model("mtl-mfl2", "meta")
    monkeypatch.setattr(model.optimizer, "step", lambda: None)  # it reads values, which meta lacks
    mask, active = torch.ones(2, 25, dtype=bool), torch.ones(2, 25, M, dtype=bool)
    batch = fitting.Batch(torch.randn(2, 25, 64), mask, active, torch.tensor([0, 1]))
    assert fitting.train_step(model, batch, torch.ones(N + M, device="meta"))[0].is_meta
    assert all(parameter.grad.is_meta for parameter in model.network.parameters())


def test_a_parameter_reaches_only_the_methods_that_have_it():
    methods = choose_methods(["crnn", "mtl", "mtl-mfl1"], {"scene_weight": 1e-4, "zeta": 0.5})
    assert methods == {
        "crnn": METHODS["crnn"],
        "mtl": Method(scene_weight=1e-4),
        "mtl-mfl1": Method(scene_weight=1e-4, eta=1, gamma=1, zeta=0.5),
    }
    with pytest.raises(SettingError, match="temperature= would have no effect"):
        choose_methods(["mtl"], {"temperature": 2})
