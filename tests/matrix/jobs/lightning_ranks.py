"""Lightning with devices=2, whose first rank starts the other. "by_rank" is as in ranks.py."""

import json
import os
import sys

asked, arguments = json.loads(sys.argv[1]), list(sys.argv)
own = asked.get("by_rank", {}).get(os.environ.get("LOCAL_RANK", "0"), {})
sys.argv[1] = json.dumps({**asked, **own})

from planted import settings, spin  # noqa: E402

# isort: split
import lightning  # noqa: E402
import torch  # noqa: E402
from torch_data import Samples, make_loader  # noqa: E402


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def training_step(self, batch):
        spin(settings.step_ms / 1000)
        return self.layer(batch["x"]).mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


sys.argv[:] = arguments
quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=1, **quiet)
trainer.fit(Model(), make_loader(Samples(2 * settings.steps)))
