"""What `optimize` and `port` share."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer import Option

from kernelhub.cli import options, output

if TYPE_CHECKING:
    from collections.abc import Callable

    from kernelhub.engine.judge.judge import Judge
    from kernelhub.engine.mep.languages import Language
    from kernelhub.engine.mep.model import Mep
    from kernelhub.engine.optimize.client import ModelClient
    from kernelhub.engine.optimize.options import RewriteOptions

Options = TypeVar("Options", bound="RewriteOptions")

Repairs = Annotated[int | None, Option(metavar="N", help="Tries after a failure. Default: 2.")]
TokenBudget = Annotated[
    int | None, Option(metavar="N", help="Ask nothing more after so many tokens.")
]
TimeBudget = Annotated[
    float | None, Option(metavar="SECONDS", help="Stop after so long, and keep the best.")
]
Temperature = Annotated[
    float | None, Option(metavar="T", help="The model's. Default: the server's.")
]
Hint = Annotated[str | None, Option(metavar="TEXT", help="Advice for the model.")]
Start = Annotated[Path | None, Option(metavar="FILE", help="Start from this, not the original.")]


def settings_from(kind: type[Options], flags: Mapping[str, Any]) -> Options:
    from kernelhub.engine.mep.model import Place
    from kernelhub.engine.mep.parse import validate

    given = {name: flags[name] for name in kind.model_fields if flags[name] is not None}
    return validate(kind, given, Place(""))


@contextmanager
def model_client() -> Iterator["ModelClient"]:
    from kernelhub.engine.optimize.client import ModelClient, ModelSettings

    with closing(ModelClient(ModelSettings.from_environment())) as client:
        yield client


def judges_for(
    mep: "Mep", languages: set["Language"], flags: Mapping[str, Any]
) -> "Callable[[], Judge]":
    from kernelhub.engine.judge.judge import Judge
    from kernelhub.engine.runners.devices import discover

    device, sizes = flags["device"], options.sizes_from(flags["size"])
    output.warn_without_sandbox()
    host = discover() if device else discover({*mep.languages, *languages})
    return lambda: Judge(mep, host, device=device, sizes=sizes, timeout=flags["timeout"])


def print_result(result: dict[str, Any], winner: str | None, as_json: bool) -> None:
    if as_json:
        output.print_json(result)
    else:
        typer.echo(result["message"] + (f"\n{winner}" if winner else ""))
