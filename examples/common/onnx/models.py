"""Finds a model's export in the cache folder, and makes it on first use."""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MULTIPLE_CHOICE = "google/flan-t5-small"
IMAGE = "microsoft/resnet-18"

Kind = Literal["text_classifier", "letter_chooser", "image_classifier"]


def cache() -> Path:
    return Path(os.environ["MOBIUS_CACHE"])


def exported(name: str, kind: Kind) -> Path:
    """The folder with model.onnx and facts.json, and tokenizer.json for a text model."""
    folder = cache() / "models" / name.replace("/", "--")
    if not folder.exists():
        print(f"Downloading {name} and exporting it to ONNX, once.", file=sys.stderr)
        import export

        folder.parent.mkdir(parents=True, exist_ok=True)
        # An interrupted export must not look finished.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            getattr(export, kind)(name, draft)
            draft.rename(folder)
    return folder


def facts(folder: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads((folder / "facts.json").read_text())
    return content
