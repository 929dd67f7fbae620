"""Lightning, with its sanity check and a validation pass after each epoch."""

from planted import Trainer, settings

# isort: split
import lightning
import torch
from torch_data import Samples, make_loader

stopwatch = Trainer()


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def on_train_batch_start(self, batch, index):
        stopwatch.begin_work()

    def training_step(self, batch):
        stopwatch.compute()
        return self.layer(batch["x"]).mean()

    def on_train_batch_end(self, outputs, batch, index):
        stopwatch.end_work()

    def validation_step(self, batch):
        if self.current_epoch + 1 < settings.epochs:
            with stopwatch.work(steps=0):
                stopwatch.compute()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


lightning.Trainer(
    accelerator="gpu" if settings.device == "cuda" else "cpu",
    devices=1,
    max_epochs=settings.epochs,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
).fit(Model(), make_loader(Samples()), make_loader(Samples(6, settings.steps * settings.batch)))
stopwatch.report()
