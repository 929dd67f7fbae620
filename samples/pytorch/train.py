"""An ordinary ImageFolder training job. It makes its own images on the first run."""

import argparse
import random
import time
from pathlib import Path

import torch
from PIL import Image, ImageDraw
from torch import nn
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

CLASSES = 8
IMAGE_SIZE = 64


def make_images(folder: Path, count: int) -> None:
    """Draws a noisy disc on each image; its colour gives the class away."""
    generator = random.Random(0)
    for number in range(count):
        label = number % CLASSES
        path = folder / f"class-{label}" / f"{number:06d}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        size = 2 * IMAGE_SIZE
        image = Image.frombytes("RGB", (size, size), generator.randbytes(3 * size * size))
        x, y = generator.randrange(IMAGE_SIZE), generator.randrange(IMAGE_SIZE)
        colour = tuple(255 * (label >> bit & 1) for bit in range(3))
        ImageDraw.Draw(image).ellipse((x, y, x + IMAGE_SIZE, y + IMAGE_SIZE), fill=colour)
        image.save(path)


def make_model(width: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (3, width, width):
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, CLASSES))


def train(arguments: argparse.Namespace) -> None:
    torch.manual_seed(0)
    device = torch.device(arguments.device)
    augment = transforms.Compose(
        [transforms.Resize(IMAGE_SIZE), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    )
    loader = DataLoader(
        datasets.ImageFolder(arguments.data, augment),
        batch_size=arguments.batch_size,
        shuffle=True,
        num_workers=arguments.workers,
        persistent_workers=arguments.workers > 0,
        pin_memory=device.type == "cuda",
    )
    model = make_model(arguments.width).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    # The stopwatch starts after the first step, which includes starting the workers.
    first_step_end = step_end = waited = 0.0
    for epoch in range(1, arguments.epochs + 1):
        total_loss = 0.0
        for images, labels in loader:
            if first_step_end:
                waited += time.perf_counter() - step_end
            loss = nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total_loss += loss.item()
            step_end = time.perf_counter()
            first_step_end = first_step_end or step_end
        print(f"epoch {epoch}: loss {total_loss / len(loader):.3f}", flush=True)
    if step_end > first_step_end:
        elapsed = step_end - first_step_end
        print(f"waited for data {waited:.3f} s of {elapsed:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("sample-images"))
    parser.add_argument("--images", type=int, default=1024, help="how many to make")
    parser.add_argument("--epochs", type=int, default=2, help="0 only makes the images")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--width", type=int, default=8, help="channels: more is more compute")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    if not arguments.data.is_dir() or not any(arguments.data.iterdir()):
        make_images(arguments.data, arguments.images)
    train(arguments)


if __name__ == "__main__":
    main()
