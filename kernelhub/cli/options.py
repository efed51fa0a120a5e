"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kernelhub.engine.errors import BadRequest

MepPath = Annotated[Path, Argument(metavar="MEP", help="A folder with mep.toml.")]
DeviceName = Annotated[
    str | None, Option(metavar="NAME", help='A device\'s name, a part of it, "cpu" or "gpu".')
]
SizeList = Annotated[
    list[str] | None, Option("--size", metavar="NAME=N", help="Time at another size. Repeatable.")
]
Timeout = Annotated[
    float | None,
    Option(metavar="SECONDS", min=0.001, help="The limit on one run of a kernel."),
]
VariantPath = Annotated[
    Path | None, Option(metavar="FILE", help="A variant's TOML or source. Default: the original.")
]
ParamList = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="Choose a parameter's value. Repeatable.")
]
MaxWait = Annotated[
    float | None,
    Option(metavar="SECONDS", min=0, help="Exit with 2 if a job takes longer. It goes on."),
]
KernelName = Annotated[str, Argument(metavar="KERNEL", help="A kernel's name in the hub.")]
VariantName = Annotated[str, Option(metavar="NAME", help="Only this variant.")]
SizeFilter = Annotated[
    list[str] | None, Option(metavar="NAME=N", help="Only these sizes: M=64,N=128. Repeatable.")
]
HeaderPath = Annotated[Path | None, Option(metavar="FILE", help="Write it all as a C header.")]
ProjectName = Annotated[str, Option(metavar="NAME", help="The hub's project.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]


def assignments(texts: list[str] | None) -> dict[str, str]:
    pairs = [pair.partition("=") for text in texts or [] for pair in text.split(",")]
    for name, equals, _ in pairs:
        if not equals:
            raise BadRequest(f"{name!r} should read NAME=VALUE")
    return {name.strip(): value.strip() for name, _, value in pairs}


def sizes_from(texts: list[str] | None) -> dict[str, int]:
    sizes = assignments([text.replace(":", "=") for text in texts or []])  # as routes spell them
    for name, value in sizes.items():
        if not value.isdecimal():
            raise BadRequest(f"the size {name} is {value!r}, not a whole number")
    return {name: int(value) for name, value in sizes.items()}
