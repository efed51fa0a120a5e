import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from kernelhub.engine import limits
from kernelhub.engine.mep.bundle import pack
from kernelhub.web.json_size import excess_in, is_json, is_utf8

MOST, DEEPEST = limits.BODY_VALUES, limits.BODY_DEPTH


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: "[" * DEEPEST + "]" * DEEPEST, ""),
        (lambda: "[" * (DEEPEST + 1) + "]" * (DEEPEST + 1), "nest 64 deep"),
        (lambda: '\ufeff\n{"a":' + '{"a":' * 99_999, "nest 64 deep"),
        (lambda: json.dumps([0] * MOST), ""),
        (lambda: json.dumps([0] * (MOST + 1)), "2,000,000 values"),
        (lambda: json.dumps({"table.c": '\\"[{,' * MOST}), ""),
        (lambda: '["' + '\\"' * MOST, ""),
    ],
)
def test_json_is_sized_up_by_what_is_outside_its_strings(make, cause):
    excess = excess_in(make().encode())
    assert (cause in excess, bool(excess)) == (True, bool(cause))


def test_a_route_refuses_such_a_body_but_first_asks_for_a_token(api, client):
    deep = "[" * 100_000
    reply = api.post("jobs/", deep)
    assert (reply.status_code, reply.json()) == (413, {"detail": "A JSON body may nest 64 deep."})
    assert client.post(api.path("jobs/"), deep, "application/json").status_code == 401


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_json_in_a_wider_encoding_does_not_slip_past(encoding, mark):
    body = f"{mark} \n[[], []]".encode(encoding)
    assert (is_json(body), is_utf8(body), is_json(b"PK" + body)) == (True, False, False)


def test_a_route_takes_only_utf8_with_or_without_a_mark(api, original):
    def post(encoding):
        body = '{"kind": "benchmark", "kernel": "é"}'.encode(encoding)
        return api.client.post(api.path("jobs/"), body, "application/json").json()

    assert post("utf-16") == post("latin-1") == {"detail": "A JSON body must be encoded as UTF-8."}
    assert post("utf-8-sig") == post("utf-8") != post("utf-16")


def test_a_body_of_no_stated_length_is_not_taken_for_an_empty_one(api):
    reply = api.client.generic("POST", api.path("jobs/"), headers={"Transfer-Encoding": "chunked"})
    assert (reply.status_code, "Content-Length" in reply.json()["detail"]) == (411, True)


@pytest.mark.parametrize(
    ("count", "value", "cause"),
    [
        (1001, lambda: "1", "A form or a query may have 1,000 fields."),
        (201, lambda: SimpleUploadedFile("a.csv", b"1"), "A request may hold 200 files."),
    ],
)
def test_too_many_fields_or_files_are_refused_by_name(api, browser, count, value, cause):
    for client, address in ((api.client, api.path("imports/")), (browser, "/imports/new/")):
        reply = client.post(address, {"file": [value() for _ in range(count)]})
        assert (reply.status_code, cause in reply.text) == (413, True), reply.text


@pytest.mark.parametrize("route", ["kernels/", "sources/"])
def test_archives_that_each_fit_are_refused_once_they_pass_the_limit_together(api, route):
    archive = pack({"a.c": bytes(limits.UPLOAD_BYTES // 2 + 1)})
    files = [SimpleUploadedFile(f"{number}.zip", archive) for number in range(limits.FILES)]
    reply = api.client.post(api.path(route), {"file": files})
    assert reply.json()["detail"] == "the files unpack to over 64 MiB together"


def test_keys_sent_as_json_have_the_limit_of_a_toml_file(api, original):
    keys = {"launch": [{}] * 300_000}
    for route, name in (("kernels/", "mep"), ("kernels/prefix-sum/variants/", "variant")):
        reply = api.post(route, {name: keys, "files": {}})
        assert reply.json()["detail"] == f"{name}: is larger than 1 MiB"


def test_a_result_whose_samples_are_all_wrong_has_one_problem(api, original):
    result = {"device": "A", "time_ms": 1, "samples_ms": ["1 ms"] * 10_000}
    reply = api.post("kernels/prefix-sum/measurements/", [result])
    assert [problem["key"] for problem in reply.json()["problems"]] == ["[0].samples_ms[0]"]
