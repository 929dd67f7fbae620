"""The Hugging Face Trainer, which makes its own DataLoader."""

from planted import Trainer, settings

# isort: split
import torch
import transformers
from torch_data import Samples


class Model(torch.nn.Linear):
    def forward(self, x):
        stopwatch.compute()
        return {"loss": super().forward(x).mean()}


class TimedTrainer(transformers.Trainer):
    working = False

    def get_batch_samples(self, *arguments):
        if self.working:
            stopwatch.end_work()
        samples = super().get_batch_samples(*arguments)
        stopwatch.begin_work()
        self.working = True
        return samples


arguments = transformers.TrainingArguments(
    output_dir="output",
    per_device_train_batch_size=settings.batch,
    num_train_epochs=settings.epochs,
    dataloader_num_workers=settings.workers,
    use_cpu=settings.device != "cuda",
    save_strategy="no",
    report_to=[],
    disable_tqdm=True,
)
stopwatch = Trainer()
TimedTrainer(Model(8, 1), arguments, train_dataset=Samples()).train()
stopwatch.report()
