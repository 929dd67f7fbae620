"""Lightning, with its sanity check and a validation pass after each epoch."""

from planted import Trainer, settings

# isort: split
import lightning
import torch
from torch_data import Samples, make_loader

stopwatch = Trainer()


class Timed:
    """All time outside the loader's own calls is work."""

    def __init__(self, loader):
        self.loader = loader

    def __len__(self):
        return len(self.loader)

    def __iter__(self):
        with stopwatch.waiting():
            batches = iter(self.loader)
        for _ in range(len(self)):
            with stopwatch.waiting():
                batch = next(batches)
            yield batch


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def training_step(self, batch):
        stopwatch.compute()
        return self.layer(batch["x"]).mean()

    def on_train_batch_start(self, batch, index):
        stopwatch.end_work()
        stopwatch.begin_work()
        self.figures = stopwatch.figures()

    def validation_step(self, batch):
        stopwatch.compute()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


model = Model()
validation = Samples(6, settings.steps * settings.batch)
stopwatch.begin_work()
lightning.Trainer(
    accelerator="gpu" if settings.device == "cuda" else "cpu",
    devices=1,
    max_epochs=settings.epochs,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
).fit(model, Timed(make_loader(Samples())), Timed(make_loader(validation)))
stopwatch.report(model.figures)
