"""The DataLoader of the PyTorch, Hugging Face and Lightning jobs."""

import torch
from planted import given, load_sample, settings
from torch.utils.data import DataLoader, Dataset


class Samples(Dataset):
    def __init__(self, steps=settings.steps, first=0):
        self.length, self.first = steps * settings.batch, first

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        load_sample(self.first + index)
        return {"x": torch.zeros(8)}


def pretend_to_pin():
    """The real pin-memory thread, on a machine with nothing to pin memory for."""
    torch.accelerator.is_available = lambda: True
    torch.accelerator.current_device_index = lambda: 0
    torch.accelerator.set_device_index = lambda index: None
    torch.Tensor.pin_memory = lambda tensor: tensor.clone()


def make_loader(samples):
    if given.get("pin") and settings.device != "cuda":
        pretend_to_pin()
    return DataLoader(
        samples,
        batch_size=settings.batch,
        shuffle=True,
        num_workers=settings.workers,
        multiprocessing_context=given.get("start", "fork") if settings.workers else None,
        persistent_workers=given.get("persistent", False),
        pin_memory=given.get("pin", False),
    )
