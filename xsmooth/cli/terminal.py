"""What the command prints. Names come from files, and must not steer the terminal."""

import re

import click


def say(text: str, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def printable(text: str) -> str:
    """With each control character spelled out, as in a Python string."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def one_line(message: object) -> str:
    """A message of the library, with its options spelled as they are here."""
    text = " ".join(str(message).split()).replace("mask=True", "--mask all")
    text = re.sub(
        r"\{('\w+': [^{}]*)\}", lambda m: re.sub(r"'(\w+)': '?([\w.]+)'?", r"\1=\2", m[1]), text
    )
    text = re.sub(
        r"\b(mask|max_gap|transform|hide|tile)=(?:'(\w+)')?",
        lambda m: f"--{m[1].replace('_', '-')} {m[2] or ''}".rstrip(),
        text.replace("`variables=`", "`--var`").replace("`bounds`", "`--bounds`"),
    )
    return printable(text)
