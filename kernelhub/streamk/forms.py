from typing import Any

from django import forms

from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep.languages import LANGUAGES
from kernelhub.engine.mep.model import Place
from kernelhub.engine.mep.parse import validate
from kernelhub.engine.streamk.options import StreamKOptions
from kernelhub.engine.streamk.problems import GEMM_LANGUAGES
from kernelhub.engine.streamk.shapes import MOST_SHAPES, Shape, read_shapes
from kernelhub.results.models import Device
from kernelhub.web.forms import ProjectForm

_EXAMPLE = "1760x16x1760\n4096, 128, 4096\n512x8x500000 TN"


class SweepForm(ProjectForm):
    shapes = forms.CharField(
        max_length=limits.TEXT_FILE_BYTES,
        required=False,
        strip=False,
        widget=forms.Textarea(
            {"rows": 6, "class": "code-input", "spellcheck": "false", "placeholder": _EXAMPLE}
        ),
        help_text=f"M × N × K, one a line, up to {MOST_SHAPES:,}. "
        "After it, <code>TN</code> says that A is transposed, and <code>NT</code> that B is.",
    )
    file = forms.FileField(
        label="Or a CSV",
        required=False,
        help_text="With the columns M, N and K, and perhaps trans_a and trans_b.",
    )
    column_major = forms.BooleanField(
        label="These are column-major BLAS calls, as DeepBench's are", required=False
    )
    device = forms.ModelChoiceField(
        Device.objects.filter(registered=True), required=False, empty_label="Any that runs it"
    )
    language = forms.ChoiceField(
        choices={"": "The device's best"} | {n: LANGUAGES[n].title for n in GEMM_LANGUAGES},
        required=False,
    )
    precision = forms.ChoiceField(
        choices={"float32": "float32", "float16": "float16, in CUDA"}, required=False
    )
    vary = forms.MultipleChoiceField(
        choices={"tiles": "Tile sizes", "workers": "Worker counts", "fixups": "The atomic fix-up"},
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    prune = forms.BooleanField(
        label="Skip what earlier results show to be hopeless", required=False
    )

    options: StreamKOptions

    def clean_shapes(self) -> list[Shape]:
        text = self.cleaned_data["shapes"]
        return _read(text, "") if text.strip() else []

    def clean_file(self) -> list[Shape]:
        file = self.cleaned_data["file"]
        return _read(file.read(limits.UPLOAD_BYTES + 1), file.name) if file else []

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        if not (shapes := data["shapes"] + data["file"]):
            raise forms.ValidationError({"shapes": "Type some shapes, or choose a CSV."})
        given = {name: data[name] for name in StreamKOptions.model_fields if data[name]}
        try:
            self.options = validate(StreamKOptions, given | {"shapes": shapes}, Place(""))
        except BadRequest as error:
            raise forms.ValidationError(str(error)) from None
        return data


def _read(content: bytes | str, file: str) -> list[Shape]:
    try:
        return read_shapes(content, file)
    except BadRequest as error:
        raise forms.ValidationError(str(error)) from None
