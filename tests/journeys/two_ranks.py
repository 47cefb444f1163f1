"""Run by torchrun: `lightbox train`, with what each process ends up holding written out."""

import json
import os
import sys
from pathlib import Path

from core.cli.main import run
from core.models.head import state_of
from core.models.tensors import checksum
from core.training.loop import Loop

seen = {"validated": [], "gathered": [], "weights": [], "trained": []}
inputs, judge, read = Loop._inputs, Loop._judge, Loop.read


def watch_inputs(loop, batches, seed):
    rows = [row for batch in batches for row in batch.tolist()]
    if seed is not None or rows[0] >= loop.training:
        seen["validated" if seed is None else "trained"].append(rows)
    return inputs(loop, batches, seed)


def watch_judge(loop, *arguments):
    judge(loop, *arguments)
    seen["weights"].append(checksum(state_of(loop.learner)))


def watch_read(loop, rows):
    result = read(loop, rows)
    seen["gathered"].append(len(result.logits))
    return result


Loop._inputs, Loop._judge, Loop.read = watch_inputs, watch_judge, watch_read
out = Path(sys.argv.pop(1))
try:
    run()
finally:
    (out / f"{os.environ['RANK']}.json").write_text(json.dumps(seen))
