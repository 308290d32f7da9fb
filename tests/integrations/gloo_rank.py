"""One of two processes: python gloo_rank.py RANK FOLDER. It writes FOLDER/RANK.json."""

import json
import runpy
import sys
from datetime import timedelta
from pathlib import Path

import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler

import sceneaware_metrics as sam

EXAMPLE = runpy.run_path(Path(__file__).parents[2] / "examples" / "lightning_validation.py")
CLIPS = list(EXAMPLE["synthetic_clips"](7))


def epoch(module, clips, sampler=None):
    for index, batch in enumerate(DataLoader(clips, batch_size=3, sampler=sampler)):
        module.validation_step(batch, index)
    try:
        values = {name: float(value) for name, value in module.metric.compute().items()}
        return values | {"clips": len(module.metric.results()["psds1"].reference.clips)}
    except sam.InputError as error:
        return str(error)
    finally:
        module.metric.reset()


def main(rank, folder):
    module = EXAMPLE["Detector"]()
    found = {"alone": epoch(module, CLIPS)}
    dist.init_process_group(
        "gloo", (folder / "store").as_uri(), timedelta(seconds=60), world_size=2, rank=rank
    )

    def with_repeat(change):
        """The sampler gives the first clip to both ranks."""
        clips = [CLIPS[0] | {"features": CLIPS[0]["features"] + rank * change}, *CLIPS[1:]]
        return epoch(module, clips, DistributedSampler(clips, shuffle=False))

    found["repeated"] = with_repeat(0)
    found["last bits"] = with_repeat(1e-6)
    found["different"] = with_repeat(1)
    found["idle rank"] = epoch(module, CLIPS if rank else [])
    dist.destroy_process_group()
    (folder / f"{rank}.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
