"""A plain PyTorch loop. With "width", a real model computes, on PyTorch's default threads."""

from planted import Trainer, given, paths, read, settings

# isort: split
import torch
from torch_data import Samples, make_loader


def convolve(width):
    device = "cuda" if settings.device == "cuda" else "cpu"
    model = torch.nn.Conv2d(width, width, 3, padding=1).to(device)
    images = torch.randn(8, width, 64, 64, device=device)
    return lambda: model(images).square().mean().backward()


def main():
    if given.get("preload"):
        for path in paths:
            read(path)
    trainer = Trainer()
    if "width" in given:
        trainer.launch_all = convolve(given["width"])
    loader = make_loader(Samples())
    for _ in range(settings.epochs):
        for _ in loader:
            trainer.step()
    trainer.report()


if __name__ == "__main__":
    main()
