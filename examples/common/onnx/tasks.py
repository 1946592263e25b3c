"""Turns a text, a question or an image into a task: the model's input and its features.

Text goes through Hugging Face's own tokenizer, once and whole. The C++ programs only drop or
replace the tokens of a feature, so they need no Unicode tables.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import models
import numpy as np
from PIL import Image, ImageOps
from tokenizers import Tokenizer

Task = dict[str, Any]


def text_task(model: Path, features: list[str], ending: str = "") -> Task:
    """The features joined by spaces, then an ending that is always present."""
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    encoding = tokenizer.encode(" ".join(features) + ending)
    facts = models.facts(model)
    if len(encoding.ids) > facts["max_tokens"]:
        raise ValueError(
            f"the text has {len(encoding.ids)} tokens and the model reads at most "
            f"{facts['max_tokens']}; shorten it"
        )
    # A space goes with the feature after it, as it does in SentencePiece.
    feature_at = [i for i, feature in enumerate(features) for _ in " " + feature][1:]
    groups: list[list[int]] = [[] for _ in features]
    for position, (_, end) in enumerate(encoding.offsets):
        if not encoding.special_tokens_mask[position] and end <= len(feature_at):
            groups[feature_at[end - 1]].append(position)
    return {
        "model": str(model / "model.onnx"),
        "labels": facts["labels"],
        "names": features,
        "tokens": encoding.ids,
        "groups": groups,
    }


def sentiment(words: list[str], replace: bool = False) -> Task:
    if not words:
        raise ValueError("the text has no words")
    model = models.exported(models.SENTIMENT, "text_classifier")
    task = text_task(model, words)
    task["target"] = task["labels"].index("positive")
    if replace:
        tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
        task["replacement"] = tokenizer.token_to_id("[MASK]")
    return task


def prompt_ending(question: dict[str, Any]) -> str:
    listed = " ".join(f"{chr(ord('A') + i)}. {text}" for i, text in enumerate(question["options"]))
    return f"\n\nQuestion: {question['question']}\n{listed}\nAnswer:"


def multiple_choice(question: dict[str, Any], name: str = models.MULTIPLE_CHOICE) -> Task:
    for key, kind in (("sentences", list), ("question", str), ("options", list)):
        value = question.get(key) if isinstance(question, dict) else None
        if not value or not isinstance(value, kind) or not all(isinstance(x, str) for x in value):
            what = "a list of strings" if kind is list else "a string"
            raise ValueError(f'the question file needs "{key}", {what}')
    model = models.exported(name, "letter_chooser")
    most = len(models.facts(model)["labels"])
    options = question["options"]
    if not 2 <= len(options) <= most:
        raise ValueError(f"a question has 2 to {most} options, not {len(options)}")
    task = text_task(model, question["sentences"], prompt_ending(question))
    return task | {"labels": options, "question": question["question"]}


def image(picture: Image.Image, grid: int) -> Task:
    """Crops and normalises as the model's preprocessor does. A pixel of 0 is the mean colour."""
    model = models.exported(models.IMAGE, "image_classifier")
    facts = models.facts(model)
    side = facts["side"]
    upright = ImageOps.exif_transpose(picture).convert("RGB")
    outer = int(side / facts["crop_share"])
    square = ImageOps.fit(upright, (outer, outer), Image.Resampling.BICUBIC)
    margin = (outer - side) // 2
    crop = square.crop((margin, margin, margin + side, margin + side))
    pixels = (np.asarray(crop) / 255 - facts["mean"]) / facts["deviation"]
    png = models.cache() / "tasks" / f"{digest(crop.tobytes())}.png"
    png.parent.mkdir(parents=True, exist_ok=True)
    crop.save(png)
    return {
        "model": str(model / "model.onnx"),
        "labels": facts["labels"],
        "side": side,
        "grid": grid,
        "png": str(png),
        "pixels": pixels.transpose(2, 0, 1).round(6).ravel().tolist(),
    }


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def save(task: Task) -> Path:
    """Names the file after its content, so that answers kept beside it belong to this task."""
    text = json.dumps(task)
    portable = text.replace(json.dumps(str(models.cache()))[1:-1], "")
    path = models.cache() / "tasks" / f"{digest(portable.encode())}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
