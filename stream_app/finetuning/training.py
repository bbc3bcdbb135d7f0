"""Regression on each image's mean rating and attributes, with early stopping. It can go on after an interruption."""

import copy
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from stream_app.core.arrays import Floats, Keys, blocks
from stream_app.core.disk import write_atomically
from stream_app.evaluation.taste.split import Split
from stream_app.finetuning.frozen import FrozenTokens
from stream_app.finetuning.network import Network

BATCH = 16
PATIENCE = 2
PENALTIES = (0.03, 0.1, 0.3, 1, 3, 10, 30)
ATTRIBUTES = 0.5  # what all the attribute heads weigh together, beside the rating's


class Targets(NamedTuple):
    """The values to regress on, and their weights.

    Both are (images, heads), with the mean rating first. A weight of 0 marks a value that is not known.
    """

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, split: Split, attributes: Floats) -> "Targets":
        """The targets of a split. `attributes` is (images, columns).

        An image with few ratings has a noisy mean, and counts for less.
        """
        images = np.concatenate([split.train.images, split.validation.images])
        counts = np.bincount(images, minlength=len(attributes))
        sums = np.bincount(images, np.concatenate([split.train.values, split.validation.values]), len(attributes))
        values = np.column_stack([sums / np.where(counts, counts, np.nan), attributes])
        known = np.ma.masked_invalid(values)
        train = np.unique(split.train.images)
        standard = (known - known[train].mean(0)) / known[train].std(0)
        weights = np.where(np.ma.getmaskarray(standard), 0, ATTRIBUTES / max(1, values.shape[1] - 1))
        weights[:, 0] = counts / (counts + 2)
        return cls(standard.filled(0).astype(np.float32), weights.astype(np.float32))


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


class Trainer:
    """The training loop. `errors` has the validation error before training and after each epoch."""

    def __init__(self, network: Network, tokens: FrozenTokens, targets: Targets, train: Keys, validation: Keys) -> None:
        self.errors: list[float] = []
        self._device = device()
        self._tokens = tokens
        self._targets = targets
        self._network = network.to(self._device)
        self._train = train
        self._validation = validation
        # Halving the precision doubles the speed only where the hardware has it.
        self._halved = self._device.type == "cuda" or (self._device.type == "cpu" and _cpu_has_bfloat16())

    def vectors(self, images: Keys) -> Floats:
        with torch.inference_mode():
            return np.concatenate([self._encoded(some).cpu().numpy() for some in blocks(images, BATCH)])

    def fit(self, before: Floats, rate: float, epochs: int, file: Path) -> Iterator[int]:
        """Yields the number of images as each batch is done, and leaves the network at its best epoch.

        `before` has each image's vector from the untrained network.
        """
        heads = self._heads(before)
        # The layers that are already trained go at a tenth of the new heads' rate.
        optimiser = torch.optim.AdamW(
            [{"params": heads.parameters()}, {"params": self._network.parameters(), "lr": rate / 10}], rate
        )
        parts = {"network": self._network, "heads": heads, "optimiser": optimiser}
        if file.exists():
            saved = torch.load(file, self._device)
            self.errors = saved["errors"]
            best = saved["best"]
            for name, part in parts.items():
                part.load_state_dict(saved[name])
        else:
            self.errors = [self._error(heads, before[self._validation])]
            best = copy.deepcopy(self._network.state_dict())

        while len(self.errors) <= epochs and len(self.errors) - 1 - np.argmin(self.errors) < PATIENCE:
            for batch in blocks(np.random.default_rng(len(self.errors)).permutation(self._train), BATCH):
                optimiser.zero_grad()
                self._loss(heads(self._encoded(batch)), batch).backward()
                optimiser.step()
                yield len(batch)
            self.errors.append(self._error(heads, self.vectors(self._validation)))
            best = copy.deepcopy(self._network.state_dict()) if self.errors[-1] == min(self.errors) else best
            states = {name: part.state_dict() for name, part in parts.items()}
            content = io.BytesIO()
            torch.save({**states, "errors": self.errors, "best": best}, content)
            write_atomically(file, content.getvalue())
        self._network.load_state_dict(best)

    def _encoded(self, images: Keys) -> Tensor:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._halved):
            vectors = self._network(torch.tensor(self._tokens[images], dtype=torch.float32, device=self._device))
        return nn.functional.normalize(vectors.float())

    def _heads(self, vectors: Floats) -> nn.Linear:
        """The output layer. It starts as the best ridge regression, so that its first errors do not wreck the rest."""
        (values, weights) = self._targets
        train = self._train
        held = self._validation
        mean = vectors[train].mean(0)
        centred = vectors - mean
        gram = centred[train].T @ centred[train]
        pull = centred[train].T @ values[train]
        unit_penalty = np.trace(gram) / len(train) * np.eye(len(gram))
        fits = (np.linalg.solve(gram + penalty * unit_penalty, pull) for penalty in PENALTIES)
        best = min(fits, key=lambda fit: float(weights[held, 0] @ (centred[held] @ fit - values[held])[:, 0] ** 2))
        heads = nn.Linear(*best.shape)
        heads.load_state_dict({"weight": torch.tensor(best.T), "bias": torch.tensor(-mean @ best)})
        return heads.to(self._device)

    def _loss(self, predicted: Tensor, images: Keys) -> Tensor:
        values, weights = (torch.tensor(part[images], device=self._device) for part in self._targets)
        return (weights * (predicted - values) ** 2).sum(1).mean()

    def _error(self, heads: nn.Linear, vectors: Floats) -> float:
        """The squared error of the mean rating alone, as a share of its variance."""
        with torch.inference_mode():
            predicted = heads(torch.tensor(vectors, device=self._device))[:, 0].cpu().numpy()
        values, weights = (part[self._validation, 0] for part in self._targets)
        return float(np.average((predicted - values) ** 2, weights=weights))


def _cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
