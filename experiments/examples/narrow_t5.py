"""Narrow every feed-forward block of t5-small, reload the model, and check the errors that were reported.

    pip install torch transformers
    python -m experiments.examples.narrow_t5 --width 1024 --out results/t5-narrow

The calibration text is the Python language reference, which comes with Python. Use text like your own.
"""

import random
from collections import defaultdict
from pathlib import Path
from pydoc_data.topics import topics

import cyclopts
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from tabulate import tabulate
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, PreTrainedTokenizerBase

from rates.compression import compress_checkpoint

MODEL, LENGTH = "google-t5/t5-small", 128


def passages(tokenizer: PreTrainedTokenizerBase, count: int) -> torch.Tensor:
    """Token sequences of one length, so that there is no padding to leave out."""
    paragraphs = dict.fromkeys(
        " ".join(part.split()) for text in topics.values() for part in text.split("\n\n")
    )
    prose = " ".join(paragraph for paragraph in paragraphs if len(paragraph) > 200)
    tokens = tokenizer(prose, verbose=False).input_ids
    starts = random.Random(0).sample(range(0, len(tokens) - LENGTH, LENGTH), count)
    return torch.tensor([tokens[start : start + LENGTH] for start in starts])


def block_inputs(model: torch.nn.Module, tokens: torch.Tensor) -> dict[str, np.ndarray]:
    """What each block sees while the decoder copies the encoder's text. The keys are the blocks' prefixes."""
    seen = defaultdict(list)
    hooks = [
        module.register_forward_pre_hook(lambda _, args, name=name: seen[name].append(args[0].flatten(0, 1)))
        for name, module in model.named_modules()
        if name.endswith("DenseReluDense")
    ]
    for batch in tokens.split(8):
        model(input_ids=batch, labels=batch)
    for hook in hooks:
        hook.remove()
    return {name: torch.cat(parts).numpy() for name, parts in seen.items()}


@torch.no_grad()
def main(
    *, width: int = 1024, out: Path = Path("results/t5-narrow"), method: str = "greedy+move", rows: int = 8192
) -> None:
    tokenizer, model = (
        AutoTokenizer.from_pretrained(MODEL),
        AutoModelForSeq2SeqLM.from_pretrained(MODEL).eval(),
    )
    tokens = passages(tokenizer, rows // LENGTH + 8)
    inputs, held_out = block_inputs(model, tokens[8:]), block_inputs(model, tokens[:8])

    report = compress_checkpoint(
        hf_hub_download(MODEL, "model.safetensors"),
        out / "model.safetensors",
        layers="all",
        width=width,
        method=method,
        inputs=inputs,
        held_out=held_out,
        plot=out / "errors.svg",
    )
    model.config.d_ff = width
    model.config.save_pretrained(out)
    tokenizer.save_pretrained(out)

    narrow, table = AutoModelForSeq2SeqLM.from_pretrained(out).eval(), []
    for name, reported in report.layers.items():
        x = torch.from_numpy(held_out[name])
        wanted, found = (each.get_submodule(name)(x) for each in (model, narrow))
        error = float((found - wanted).norm() / wanted.norm())
        pruned = reported.curves["activation"][reported.widths == width].item()
        table.append({"block": name, "reported": reported.error, "reloaded": error, "pruning": pruned})
        np.testing.assert_allclose(error, reported.error, rtol=1e-3, atol=1e-5)
    print(tabulate(table, "keys", floatfmt=".4f"))
    before, after = (each(input_ids=tokens[:8], labels=tokens[:8]).loss for each in (model, narrow))
    print(f"\nCross-entropy of copying held-out text: {before:.3f} before, {after:.3f} after. Saved in {out}")


if __name__ == "__main__":
    cyclopts.run(main)
