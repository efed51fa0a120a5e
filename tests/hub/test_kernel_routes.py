import io
import re
import tarfile
from collections import defaultdict

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from ninja.openapi.schema import OpenAPISchema

from kernelhub.accounts.models import Project
from kernelhub.catalog.models import Kernel, Revision
from kernelhub.catalog.schemas import KernelIn
from kernelhub.catalog.services import load_examples
from kernelhub.engine import limits
from kernelhub.engine.mep.bundle import pack
from kernelhub.jobs.models import Job
from kernelhub.web.api import api as web_api
from tests.hub.records import measured
from tests.support import prefix_sum

FOLDER = {
    "scan/mep.toml": prefix_sum.TOML.encode(),
    "scan/original.c": prefix_sum.ORIGINAL.encode(),
    "scan/variants/fast.c": prefix_sum.FAST.encode(),
}
VARIANTS = "kernels/prefix-sum/variants/"


def gzipped_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_a_submitted_kernel_reads_back_whole_and_is_queued_for_a_benchmark(api):
    response = api.post("kernels/", prefix_sum.as_json())
    assert (response.status_code, response.json()["name"]) == (201, "prefix-sum")
    assert api.get(f"jobs/{response.json()['job']}/").json()["kind"] == "benchmark"
    stored = api.get("kernels/prefix-sum/").json()
    assert (stored["state"], stored["files"]) == ("unchecked", {"original.c": prefix_sum.ORIGINAL})
    again = api.post("kernels/", {"mep": stored["mep"], "files": stored["files"]}).json()
    assert (again["revision"], again["created"]) == (1, False)


def test_a_changed_mep_is_a_revision_and_results_stay_with_the_old_one(api, original):
    measured(original, 2.0)
    body = prefix_sum.as_json()
    body["mep"]["sizes"]["n"] = 500
    revised = api.post("kernels/", body).json()
    assert (revised["revision"], revised["created"]) == (2, True)
    assert [v["id"] for v in api.get(VARIANTS).json()["items"]] == [revised["original"]]
    assert [v["id"] for v in api.get(f"{VARIANTS}?revision=1").json()["items"]] == [original.pk]
    (measurement,) = api.get("kernels/prefix-sum/measurements/").json()["items"]
    assert (measurement["variant"], measurement["time_ms"]) == (original.pk, 2.0)
    reverted = api.post("kernels/", prefix_sum.as_json()).json()
    assert (reverted["revision"], reverted["original"]) == (1, original.pk)


@pytest.mark.parametrize("how", ["multipart", "zip body", "tar body"])
def test_an_archive_brings_its_variants(api, how):
    if how == "multipart":
        upload = {"archive": SimpleUploadedFile("scan.zip", pack(FOLDER))}
        response = api.client.post(api.path("kernels/"), upload)
    elif how == "zip body":
        response = api.post("kernels/", pack(FOLDER), "application/zip")
    else:
        response = api.post("kernels/", gzipped_tar(FOLDER), "application/gzip")
    assert response.status_code == 201
    assert [v["name"] for v in api.get(VARIANTS).json()["items"]] == ["original", "fast"]


def test_data_files_and_the_order_of_keys_survive_the_database(api):
    values, saved = np.arange(12000, dtype=np.int32), io.BytesIO()
    np.save(saved, values)
    toml = prefix_sum.TOML.replace('role = "in"', 'role = "in", fill = { file = "x.npy" }')
    toml = toml.replace("n = 12000", "width = 3\nn = 12000")
    files = FOLDER | {"scan/mep.toml": toml.encode(), "scan/x.npy": saved.getvalue()}
    assert api.post("kernels/", pack(files), "application/zip").status_code == 201
    mep = Revision.objects.get().mep
    assert list(mep.spec.sizes) == ["width", "n"]
    assert np.array_equal(mep.arrays["x.npy"], values)
    assert mep.digest == Revision.objects.get().digest


def test_a_faulty_mep_is_refused_by_file_key_and_cause_and_nothing_is_stored(api):
    body = prefix_sum.as_json()
    body["mep"]["args"]["x"]["type"] = "int"
    response = api.post("kernels/", body)
    (problem,) = response.json()["problems"]
    assert (response.status_code, problem["file"], problem["key"]) == (
        400,
        "mep.toml",
        "args.x.type",
    )
    assert "int32" in problem["cause"]
    assert not Kernel.objects.exists()


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [
        ("{", "application/json", "not JSON"),
        ("[]", "application/json", "expected a table"),
        ('{"mep": {}}', "application/json", "files: missing"),
        ('{"mep": 3, "files": {}}', "application/json", "mep.toml: expected a table"),
        (b"PK broken", "application/zip", "not a readable"),
        (pack({"notes.txt": b""}), "application/zip", "mep.toml: no such file"),
        (prefix_sum.as_json() | {"files": {}}, "application/json", "no such file: original.c"),
        (prefix_sum.as_json() | {"files": {"original.c": "\0"}}, "application/json", "not UTF-8"),
    ],
)
def test_a_bad_body_gets_its_cause(api, body, content_type, cause):
    response = api.post("kernels/", body, content_type)
    assert response.status_code == 400
    assert cause in response.json()["detail"]


def test_an_oversized_request_is_refused_unread(api):
    length = str(limits.UPLOAD_BYTES + 1)
    response = api.client.generic("POST", api.path("kernels/"), "x", CONTENT_LENGTH=length)
    assert response.status_code == 413


def test_a_variant_keeps_its_parents_launches_and_is_stored_once(api, original):
    body = {"variant": {"source": "fast.c"}, "files": {"fast.c": prefix_sum.FAST}}
    first = api.post(VARIANTS, body)
    assert (first.status_code, first.json()["parent"]) == (201, original.pk)
    assert first.json()["variant"]["launch"][0]["kernel"] == "scan"
    again = api.post(VARIANTS, body).json()
    assert (again["id"], again["created"]) == (first.json()["id"], False)

    child = api.post(
        VARIANTS, {"variant": {"flags": ["-O2"]}, "parent": "fast", "name": "O2"}
    ).json()
    assert (child["parent"], child["files"]) == (again["id"], body["files"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"variant": {"source": "a.c"}}, "variant: source: no such file"),
        ({"variant": {"source": "../a.c"}, "files": {"../a.c": ""}}, "not a plain file name"),
        ({"variant": {"flags": ["-fplugin=a.so"]}}, "not allowed"),
        ({"variant": {}, "files": {"a.c": "", "b.c": ""}}, "name one of the files: a.c, b.c"),
        ({"variant": {}, "parent": 999999}, "no variant"),
        ({"variant": {}, "fils": {}}, "did you mean 'files'"),
    ],
)
def test_a_bad_variant_gets_its_cause(api, original, body, cause):
    response = api.post(VARIANTS, body)
    assert response.status_code == 400
    assert cause in response.json()["detail"]


def test_a_lone_source_needs_no_keys_and_a_taken_name_gets_a_number(api, original):
    for file, source, name in (("a.c", prefix_sum.FAST, "a"), ("original.c", "//", "original-2")):
        stored = api.post(VARIANTS, {"variant": {}, "files": {file: source}}).json()
        assert (stored["name"], stored["files"]) == (name, {file: source})


@pytest.mark.parametrize(
    ("route", "status", "cause"),
    [
        (f"kernels/?offset={10**20}", 400, "offset: "),
        ("kernels/?limit=0", 400, "limit: "),
        ("kernels", 404, "ends with a slash"),
        ("nothing/", 404, "no such route"),
    ],
)
def test_a_mistyped_request_gets_json_with_its_cause(api, route, status, cause):
    response = api.get(route)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def test_a_kernel_is_found_only_in_its_own_project(api, original):
    Project.objects.create(slug="other", name="Other", access="contributor")
    assert api.get("/api/v1/projects/other/kernels/").json()["count"] == 0
    assert api.get("/api/v1/projects/other/kernels/prefix-sum/").status_code == 404
    assert api.get("/api/v1/projects/none/kernels/").status_code == 404
    assert api.get("kernels/a%00b/").status_code == 400


def test_the_examples_load_once_with_no_times_and_lists_are_paged(api):
    count = load_examples()
    assert (count >= 8, load_examples()) == (True, 0)
    assert {job.variant.language for job in Job.objects.order_by("id")[:count]} == {"opencl"}
    page = api.get("kernels/?limit=3&offset=1").json()
    assert (page["count"], len(page["items"])) == (count, 3)
    assert api.get("kernels/example-gemm/measurements/").json()["count"] == 0


def test_no_two_models_share_a_name_in_the_openapi_document(monkeypatch):
    """Ninja would describe both as whichever came last."""
    keys_by_name = defaultdict(set)

    def note(_, definitions):
        for name, definition in definitions.items():
            keys_by_name[name].add(frozenset(definition.get("properties", ())))

    monkeypatch.setattr(OpenAPISchema, "add_schema_definitions", note)
    OpenAPISchema(web_api, "/api/v1/")
    note(None, KernelIn.model_json_schema()["$defs"])
    assert len(keys_by_name) > 50
    assert [name for name, keys in keys_by_name.items() if len(keys) > 1] == []


def test_the_openapi_document_describes_the_mep_and_all_its_references_resolve(client):
    response = client.get("/api/v1/openapi.json")
    schemas = response.json()["components"]["schemas"]
    assert "original" in schemas["KernelIn"]["properties"]["mep"]["properties"]
    assert set(re.findall(r'"\$ref": "#/[\w/$]+/([^"/]+)"', response.text)) <= set(schemas)
