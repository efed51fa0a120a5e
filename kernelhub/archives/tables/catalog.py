"""Kernels, revisions and variants. Each goes through the parser, and is known by its content."""

import json
from typing import Annotated, Literal

from django.db.models import Max
from pydantic import Field

from kernelhub.archives.passage import Export, Restoration
from kernelhub.archives.row import Authored, Row, Values
from kernelhub.archives.values import Count, Digest, Id, Keys, Label, up_to
from kernelhub.catalog.models import DataFile, Kernel, Revision, Variant
from kernelhub.catalog.services import free_name
from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep import model as engine
from kernelhub.engine.mep.checks import check_variant
from kernelhub.engine.mep.fields import Name
from kernelhub.engine.mep.parse import parse_mep, read_sources, reader_of, validate
from kernelhub.engine.mep.spec import VariantSpec
from kernelhub.results.models import Compilation

_IN_MEP = (Variant.Origin.ORIGINAL, Variant.Origin.REFERENCE)


class KernelRow(Authored):
    TABLE, MODEL, ORDER = "kernels", Kernel, ("name",)

    name: Name
    description: str

    def restore(self, into: Restoration, here: object) -> int | None:
        known = into.project.kernels.select_for_update(no_key=True).filter(name=self.name).first()
        return known.pk if known else self.add(self.build(into), into)


class RevisionRow(Authored):
    TABLE, MODEL, IN_PROJECT, HAS_FILES = "revisions", Revision, "kernel__project", True

    kernel: Id
    number: Annotated[int, Field(ge=1, le=1_000_000)]
    current: bool
    state: Literal["unchecked", "accepted", "refused"]
    refusal: str
    mep: Keys | None
    files: dict[str, str]
    data_files: dict[str, Digest] = Field(max_length=limits.FILES)

    @classmethod
    def dump(cls, stored: Revision, out: Export) -> Values:
        files = {}
        if stored.has_mep:
            mep = stored.mep
            # A reference that equals the original is not stored beside it.
            same = {mep.spec.reference.source: mep.original.source} if mep.spec.reference else {}
            files = same | mep.sources
        return super().dump(stored, out) | {
            "current": stored.kernel.revision_id == stored.pk,
            "mep": json.loads(stored.keys) if stored.has_mep else None,
            "files": files,
            "data_files": {f.name: out.add_file(f.content) for f in stored.data_files.all()},
        }

    def restore(self, into: Restoration, here: object) -> int | None:
        kernel, mep = into.get(Kernel, self.kernel), self._parsed(into)
        if mep and mep.spec.name != kernel.name:
            raise BadRequest(f"its MEP is named {mep.spec.name}, but its kernel {kernel.name}")
        revision = kernel.revisions.filter(digest=mep.digest if mep else "").first()
        revision = revision or self._added(kernel, mep, into)
        into.meps[revision.pk] = mep and engine.Mep(mep.spec, mep.original, {}, mep.reference)
        if self.current and not kernel.revision_id:
            kernel.revision = revision
            kernel.save(update_fields=["revision"])
        return revision.pk

    def _parsed(self, into: Restoration) -> engine.Mep | None:
        if self.mep is None:
            return None
        texts, room = reader_of(self.files), limits.UPLOAD_BYTES

        def read(name: str) -> bytes | None:
            nonlocal room
            if name not in self.data_files:
                return texts(name)
            room -= len(content := into.archive.file(self.data_files[name]))
            if room < 0:
                raise BadRequest(f"its data files exceed {limits.UPLOAD_BYTES // limits.MIB} MiB")
            return content

        return parse_mep(self.mep, read)

    def _added(self, kernel: Kernel, mep: engine.Mep | None, into: Restoration) -> Revision:
        revision: Revision = self.build(into)
        if mep:
            revision.keys, revision.digest = json.dumps(mep.spec.keys_set()), mep.digest
        if kernel.revisions.filter(number=self.number).exists():
            revision.number = kernel.revisions.aggregate(last=Max("number"))["last"] + 1
            into.notes.append(f"Revision {self.number} of {kernel} is {revision.number} here.")
        self.add(revision, into)
        for name, content in mep.data_files.items() if mep else ():
            DataFile.objects.create(revision=revision, name=name, content=content)
        return revision


class VariantRow(Authored):
    TABLE, MODEL, IN_PROJECT = "variants", Variant, "kernel__project"

    revision: Id
    parent: Id | None
    name: Annotated[str, up_to(100)]
    note: str
    origin: Literal[
        "original", "reference", "submitted", "llm", "streamk", "synthesized", "imported"
    ]
    variant: Keys | None
    files: dict[str, str]

    @classmethod
    def dump(cls, stored: Variant, out: Export) -> Values:
        keys = json.loads(stored.keys) if stored.has_source else None
        return super().dump(stored, out) | {"variant": keys}

    def restore(self, into: Restoration, here: object) -> int | None:
        revision, variant = into.get(Revision, self.revision), self.build(into)
        variant.kernel_id, siblings = revision.kernel_id, revision.variants
        if variant.parent_id and not siblings.filter(pk=variant.parent_id).exists():
            raise BadRequest("its parent belongs to another revision")
        if content := self._parsed(into.meps[revision.pk]):
            variant.keys, variant.files = json.dumps(content.spec.keys_set()), dict(content.files)
            variant.language, variant.digest = content.language, content.digest
            if variant.parent and not variant.parent.has_source:
                raise BadRequest("its parent has no source")
            known = siblings.filter(digest=variant.digest).first()
        else:
            variant.files, variant.digest = {}, engine.canonical_hash(["no source", self.name])
            sourceless = siblings.filter(origin=Variant.Origin.IMPORTED)
            known = sourceless.filter(name=self.name).last()
            known = known or sourceless.filter(digest=variant.digest).first()
        if known:
            return known.pk
        if siblings.filter(name=self.name).exists():
            variant.name = free_name(self.name, siblings)
            into.notes.append(f"The variant {self.name} of {revision} is {variant.name} here.")
        return self.add(variant, into)

    def _parsed(self, mep: engine.Mep | None) -> engine.Variant | None:
        if (self.variant is None) != (self.origin == "imported"):
            raise BadRequest("an imported variant has no keys, and every other has them")
        if self.variant is None:
            return None
        if not mep:
            raise BadRequest("it has a source, but its revision has no MEP")
        place = engine.Place("", "variant")
        spec = validate(VariantSpec, self.variant, place)
        files = read_sources(spec.source, reader_of(self.files), place)
        check_variant(mep.spec, content := engine.Variant(spec, files, place))
        in_mep = mep.variants.get(self.origin)
        if self.origin in _IN_MEP and (self.parent or content != in_mep):
            raise BadRequest(f"it is not the {self.origin} of its revision's MEP")
        return content

    @classmethod
    def restore_all(cls, into: Restoration) -> None:
        super().restore_all(into)
        for kernel in into.project.kernels.filter(revision=None):
            raise BadRequest(f"{RevisionRow.file_name()}: {kernel} has no current revision")
        for pk, mep in into.meps.items():
            stored = Variant.objects.filter(revision=pk, origin__in=_IN_MEP)
            for origin, content in mep.variants.items() if mep else ():
                if not stored.filter(digest=content.digest).exists() or not (
                    stored.filter(origin=Variant.Origin.ORIGINAL).exists()
                ):
                    revision = Revision.objects.get(pk=pk)
                    raise BadRequest(f"{cls.file_name()}: {revision} lacks its {origin}")


class CompilationRow(Row):
    TABLE, MODEL, IN_PROJECT = "compilations", Compilation, "variant__kernel__project"

    variant: Id
    architecture: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,20}$")]
    compiler: Label
    status: Literal["ok", "compile_error"]
    log: str
    resources: dict[str, dict[str, Count]]
    assembly: str

    def restore(self, into: Restoration, here: object) -> int | None:
        compilations = with_source(into, self.variant).compilations
        known = compilations.filter(architecture=self.architecture).first()
        return known.pk if known else self.add(self.build(into), into)


def with_source(into: Restoration, variant_id: int) -> Variant:
    if not (variant := into.get(Variant, variant_id)).has_source:
        raise BadRequest(f"its variant, {variant}, has no source")
    return variant
