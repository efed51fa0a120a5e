"""Where an extracted MEP came from: what a patch needs in order to put a variant back."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictInt, model_validator

from kernelhub.engine.mep.fields import Table

APPLICATION_FILE = "application.json"
# One character for each byte, so that a patch keeps any encoding and any line ending.
ENCODING = "latin-1"

PieceKind = Literal["kernel", "function", "variable", "type", "macro", "other"]


def _inside_root(path: str) -> str:
    if not path.isprintable() or {"", ".", ".."} & set(path.replace("\\", "/").split("/")):
        raise ValueError(f"{path[:80]!r} is not a path inside the application")
    return path


ApplicationPath = Annotated[str, Field(max_length=1000), AfterValidator(_inside_root)]
Bytes = Annotated[str, Field(pattern=r"^[\x00-\xff]*$")]


class Span(Table):
    file: ApplicationPath
    start: Annotated[StrictInt, Field(ge=0)]
    end: Annotated[StrictInt, Field(ge=0)]


class LiftedPiece(Table):
    """A definition, prototype or macro that the original's source has from the application."""

    key: str  # the same for its counterpart in a variant
    kind: PieceKind
    span: Span | None = None  # none for a macro from -D, and for what extraction added
    other_users: list[str] = []  # the application's definitions, not lifted, that use it


class Site(Table):
    """A place that launches, calls or declares a lifted kernel."""

    kernel: str
    span: Span  # the launch or call as an expression, without its semicolon
    form: Literal["chevrons", "hip_macro", "opencl", "call", "prototype", "other"]
    calls: list[StrictInt] = []  # indices into the original's `calls()`; none if the MEP omits it
    arguments: list[Bytes] = []  # the kernel's, as written there
    geometry: list[Span] = []  # grid, block, bytes, stream; in OpenCL, rank, global and local size
    values: dict[str, Bytes] = {}  # the MEP's sizes, loop variables and arguments in C, there
    mended: bool = False  # the MEP's launch is not the application's, which is at fault


class Application(Table):
    format: Literal[1] = 1
    files: dict[ApplicationPath, Bytes]  # those that a span names, from the application's root
    pieces: list[LiftedPiece]
    sites: list[Site] = []
    sizes: dict[str, StrictInt] = {}  # as its source states them
    names: list[str] = []  # all that it defines, which a patch must not define again

    @model_validator(mode="after")
    def _spans_lie_in_files(self) -> Self:
        spans = [piece.span for piece in self.pieces if piece.span]
        spans += [span for site in self.sites for span in (site.span, *site.geometry)]
        for span in spans:
            if not span.start <= span.end <= len(self.files.get(span.file, "")):
                raise ValueError(f"{span.start} to {span.end} is not a part of {span.file}")
        return self
