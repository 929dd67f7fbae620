"""The job of docs/tutorial.md. Its loader has three common faults, which you mend there.

It trains on one CPU core, also on a machine with a GPU, so that it behaves alike everywhere.
"""

import io
import os
import random
import zipfile

import numpy
import torch
from PIL import Image, ImageFilter
from torch import nn
from torch.utils.data import DataLoader, Dataset

ARCHIVE, PICTURES, CLASSES = "pictures.zip", 2000, 4
SIZE = (32, 32)


def make_pictures() -> None:
    with zipfile.ZipFile(ARCHIVE, "w") as archive:
        for number in range(PICTURES):
            colours = bytes([60 * (number % CLASSES)]) * 24 + random.randbytes(24)
            picture = Image.frombytes("RGB", (4, 4), colours).resize((256, 256))
            with archive.open(f"{number}.jpg", "w") as file:
                picture.save(file, "JPEG")


def soften(picture: Image.Image) -> Image.Image:
    return picture.filter(ImageFilter.GaussianBlur(8)).resize(SIZE)


class Pictures(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self) -> None:
        self.archive: zipfile.ZipFile | None = None

    def __len__(self) -> int:
        return 800

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        self.archive = zipfile.ZipFile(ARCHIVE)
        picture = Image.open(io.BytesIO(self.archive.read(f"{index}.jpg")))
        pixels = numpy.array(soften(picture), dtype=numpy.float32) / 255
        return torch.from_numpy(pixels).permute(2, 0, 1), index % CLASSES


def train() -> None:
    torch.set_num_threads(1)
    model = nn.Sequential(
        nn.Conv2d(3, 48, 3),
        nn.ReLU(),
        nn.Conv2d(48, 96, 3),
        nn.ReLU(),
        nn.Flatten(),
        nn.LazyLinear(CLASSES),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    loader = DataLoader(Pictures(), batch_size=16, shuffle=True, num_workers=0)
    for pictures, labels in loader:
        loss = nn.functional.cross_entropy(model(pictures), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    if not os.path.exists(ARCHIVE):
        make_pictures()
    train()
