"""Reads an example's command line, prepares its task, and hands over to its C++ program."""

import argparse
import json
import os
import string
import sys
from pathlib import Path

import models
import tasks
from PIL import Image

DEFAULT_TEXT = "Her acting never fails to impress"
DEFAULT_QUESTION = Path(__file__).parents[2] / "multiple_choice" / "question.json"


def sentiment(arguments: argparse.Namespace) -> list[tasks.Task]:
    # Decoding again refuses an argument that is not UTF-8, which Python lets through.
    text, without = os.fsencode(" ".join(arguments.text)).decode(), arguments.without
    if arguments.file:
        text = arguments.file.read_text(encoding="utf-8-sig")
    elif not arguments.text:
        text, without = DEFAULT_TEXT, without or "never"
    words = text.split()
    whole = tasks.sentiment(words, arguments.replace)
    if not without:
        return [whole]
    rest = [word for word in words if word.strip(string.punctuation) != without]
    if rest == words:
        raise ValueError(f'the text has no word "{without}"')
    return [
        whole | {"title": f'With "{without}": '},
        tasks.sentiment(rest, arguments.replace) | {"title": f'Without "{without}": '},
    ]


def multiple_choice(arguments: argparse.Namespace) -> list[tasks.Task]:
    question = json.loads(arguments.question.read_bytes())
    return [tasks.multiple_choice(question, arguments.model)]


def image(arguments: argparse.Namespace) -> list[tasks.Task]:
    if arguments.file:
        return [tasks.image(Image.open(arguments.file), arguments.grid)]
    import skimage.data

    # "Chelsea the cat", by Stefan van der Walt, CC0.
    return [tasks.image(Image.fromarray(skimage.data.chelsea()), arguments.grid)]


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev example")
    examples = parser.add_subparsers(dest="example", required=True)

    def add(name: str, budget: int) -> argparse.ArgumentParser:
        example = examples.add_parser(name)
        example.add_argument(
            "--budget", type=int, default=budget, help="the most inferences (%(default)s)"
        )
        picture = models.cache() / f"{name}.svg"
        example.add_argument("--picture", type=Path, default=picture, help="the SVG file to write")
        return example

    example = add("sentiment", 1024)
    example.set_defaults(prepare=sentiment)
    source = example.add_mutually_exclusive_group()
    source.add_argument("text", nargs="*", default=[], help=f'"{DEFAULT_TEXT}" by default')
    source.add_argument("--file", type=Path, help="read the text from a UTF-8 file")
    example.add_argument("--without", metavar="WORD", help="also explain the text without it")
    example.add_argument("--replace", action="store_true", help="put [MASK] for absent tokens")

    example = add("multiple_choice", 512)
    example.set_defaults(prepare=multiple_choice)
    example.add_argument(
        "question", nargs="?", type=Path, default=DEFAULT_QUESTION, help="like question.json"
    )
    example.add_argument("--model", default=models.MULTIPLE_CHOICE, help="a FLAN-T5 model")

    example = add("image", 512)
    example.set_defaults(prepare=image)
    example.add_argument("file", nargs="?", type=Path, help="a photograph of a cat by default")
    example.add_argument(
        "--grid", type=int, default=4, choices=range(1, 17), metavar="N", help="N x N patches (4)"
    )
    return parser


def main() -> None:
    arguments = command_line().parse_args()
    try:
        if not arguments.picture.parent.is_dir():
            raise ValueError(f"there is no folder {arguments.picture.parent} for the picture")
        paths = [tasks.save(task) for task in arguments.prepare(arguments)]
    except (ValueError, OSError) as error:
        sys.exit(f"{arguments.example}: {error}")
    program = Path(os.environ["MOBIUS_EXAMPLE_BIN"]) / arguments.example
    os.execv(program, [program, str(arguments.budget), arguments.picture, *paths])


if __name__ == "__main__":
    main()
