"""Checks the C++ programs' f against Hugging Face's own tokenizers and PyTorch models.

The programs drop tokens from a text that was tokenized once. Here the words are dropped first and
what is left is tokenized afresh, which must give the same tokens and the same log-odds.
"""

import json
import sys
import tempfile
from pathlib import Path

import export
import measure
import models
import numpy as np
import tasks
import torch
import transformers

EXAMPLES = Path(__file__).resolve().parents[1]
TOKENIZED = 200
INFERRED = 4
SINGLE_PRECISION = 1e-3  # in log-odds, after a dozen layers


def verify(name: str, model: torch.nn.Module, task: tasks.Task, ending: str = "") -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    masks = np.random.default_rng(0).random((TOKENIZED, len(task["names"]))) < 0.5
    masks[0], masks[1] = True, False
    texts = []
    for mask in masks:
        text = " ".join(word for word, kept in zip(task["names"], mask, strict=True) if kept)
        dropped = {i for g, kept in zip(task["groups"], mask, strict=True) if not kept for i in g}
        texts.append([token for i, token in enumerate(task["tokens"]) if i not in dropped])
        if texts[-1] != tokenizer.encode(text + ending):
            sys.exit(f"{name}: the tokens differ for: {text}")

    with torch.no_grad():
        logits = torch.cat([model.eval()(torch.tensor([text])) for text in texts[:INFERRED]])
    target = task.get("target", int(logits[0].argmax()))
    theirs = logits.double().softmax(dim=1)[:, target].logit().numpy()
    with tempfile.TemporaryDirectory() as folder:
        ours = measure.ask(tasks.save(task), masks[:INFERRED], Path(folder) / "answers.json")
    error = np.abs(ours - theirs).max()
    print(f"{name}: the same tokens on {TOKENIZED} masks, log-odds within {error:.0e}")
    if error > SINGLE_PRECISION:
        sys.exit("That is more than rounding.")


def main() -> None:
    words = (EXAMPLES / "sentiment" / "review.txt").read_text(encoding="utf-8").split()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(models.SENTIMENT)
    verify(models.SENTIMENT, export.Classifier(model), tasks.sentiment(words))

    question = json.loads((EXAMPLES / "multiple_choice" / "question.json").read_bytes())
    name, task = models.MULTIPLE_CHOICE, tasks.multiple_choice(question)
    verify(name, export.LetterChooser(name), task, tasks.prompt_ending(question))


if __name__ == "__main__":
    main()
