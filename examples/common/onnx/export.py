"""Exports Hugging Face models to ONNX. Every graph has one input and returns one row of logits.

Importing this module loads PyTorch, so `models.py` does it only when an export is missing.
"""

import json
import warnings
from pathlib import Path

import torch
import transformers

LETTERS = "ABCD"


class Classifier(torch.nn.Module):
    """A text or image classifier's logits. Text is never padded, so it needs no attention mask."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(inputs).logits
        return logits


class LetterChooser(torch.nn.Module):
    """The logits of the answer letters as the first token of T5's reply."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        letters = [tokenizer.encode(letter)[0] for letter in LETTERS]
        head = torch.nn.Linear(self.model.config.d_model, len(letters), bias=False)
        head.weight.data = self.model.lm_head.weight.data[letters]
        self.model.lm_head = head

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        start = torch.full_like(tokens[:, :1], self.model.config.decoder_start_token_id)
        logits: torch.Tensor = self.model(tokens, decoder_input_ids=start, use_cache=False).logits
        return logits[:, 0]


def write_graph(
    module: torch.nn.Module, example: torch.Tensor, axes: dict[int, str], folder: Path
) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of every shape test in the models.
        torch.onnx.export(
            module.eval(),
            (example,),
            folder / "model.onnx",
            input_names=["input"],
            output_names=["logits"],
            dynamic_axes={"input": axes, "logits": {0: "batch"}},
            dynamo=False,
        )


def write_text_model(name: str, module: torch.nn.Module, labels: list[str], folder: Path) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    example = torch.tensor([tokenizer.encode("A few words to trace.")] * 2)
    write_graph(module, example, {0: "batch", 1: "length"}, folder)
    facts = {"labels": labels, "max_tokens": tokenizer.model_max_length}
    (folder / "facts.json").write_text(json.dumps(facts))


def labels_of(config: transformers.PretrainedConfig) -> list[str]:
    names = config.id2label or {}
    return [label.split(",")[0].lower() for _, label in sorted(names.items())]


def text_classifier(name: str, folder: Path) -> None:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    write_text_model(name, Classifier(model), labels_of(model.config), folder)


def letter_chooser(name: str, folder: Path) -> None:
    write_text_model(name, LetterChooser(name), list(LETTERS), folder)


def image_classifier(name: str, folder: Path) -> None:
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
    side = settings["size"]
    write_graph(Classifier(model), torch.zeros(2, 3, side, side), {0: "batch"}, folder)
    facts = {
        "labels": labels_of(model.config),
        "side": side,
        "crop_share": settings["crop_pct"],
        "mean": settings["image_mean"],
        "deviation": settings["image_std"],
    }
    (folder / "facts.json").write_text(json.dumps(facts))
