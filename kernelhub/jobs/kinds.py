"""What each kind of job takes, and what it needs of a worker.

A kind has a name in `Job.Kind`, a row here, a function in `tasks.execution` and a page in
`templates/jobs`.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from kernelhub.engine.extract.request import Request
from kernelhub.engine.formats.results.options import ReadOptions
from kernelhub.engine.mep.fields import Identifier, ParameterValue, Table
from kernelhub.engine.mep.languages import Language
from kernelhub.engine.optimize.options import OptimizeOptions, PortOptions
from kernelhub.engine.prediction.report import PredictOptions
from kernelhub.engine.streamk.options import StreamKOptions
from kernelhub.engine.synthesis.options import SynthesizeOptions
from kernelhub.engine.tuning.options import TuneOptions
from kernelhub.history.commits import Commit


class BenchmarkOptions(Table):
    also: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field(
        [], max_length=1000, description="The ids of more variants of the same revision"
    )
    params: dict[Identifier, ParameterValue] = Field({}, description="Instead of the defaults")
    timeout: float | None = Field(None, gt=0, le=3600, description="Seconds for one kernel run")
    seed: int | None = Field(None, ge=0, lt=2**63, description="Repeats a verdict's inputs")
    commit: Commit | None = Field(None, description="Kept with each measurement")


class ExtractOptions(Request):
    upload: int
    file: str  # the upload's name
    language: Language


class ImportOptions(ReadOptions):
    file: str | None = None  # its name


@dataclass(frozen=True)
class Needs:
    options: type[Table]  # those of the matching command
    # Where the job names the language that its worker must run. With None, any worker will do.
    language: Literal["variant__language", "options__language"] | None = "variant__language"
    times: bool = False  # so emulation will not do
    model: Literal["required", "preferred"] | None = None


KINDS = {
    "benchmark": Needs(BenchmarkOptions),
    "optimize": Needs(OptimizeOptions, times=True, model="required"),
    "tune": Needs(TuneOptions, times=True),
    "predict": Needs(PredictOptions, language=None),
    "streamk": Needs(StreamKOptions, times=True),
    "synthesize": Needs(SynthesizeOptions, language="options__language"),
    "port": Needs(PortOptions, language="options__language", model="required"),
    "extract": Needs(ExtractOptions, language="options__language", model="preferred"),
    "import": Needs(ImportOptions, language=None),
}
