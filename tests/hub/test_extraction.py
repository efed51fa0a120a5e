import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from kernelhub.accounts.models import Project
from kernelhub.catalog.models import Kernel
from kernelhub.engine.mep.bundle import pack
from kernelhub.jobs.models import Job
from kernelhub.sources.models import Upload
from tests.hub.test_execution import run_next

FILES = {
    "app/README": b"Not a source.",
    "app/include/real.h": b"typedef REAL real;",
    "app/src/scale.c": b"""#include <real.h>
void scale(int n, real gain, real *x /* <script>alert(1)</script> */) {
    #pragma omp parallel for
    for (int i = 0; i < n; i++) x[i] *= gain;
}""",
}


def archive(files=FILES):
    return SimpleUploadedFile("app.zip", pack(files))


@pytest.mark.needs("gcc")
@pytest.mark.django_db(transaction=True)
def test_an_upload_becomes_a_kernel_once_its_question_is_answered(browser):
    given = {"uploads": archive(), "flags": "gcc -O2 -D REAL=double -o app src/scale.c"}
    listing = browser.post("/extract/?kernel=scale", given, follow=True)
    assert 'value="scale" checked' in listing.text
    assert "src/scale.c:2" in listing.text
    assert "<script>alert" not in listing.text

    page, chosen = Upload.objects.get().get_absolute_url(), {"kernels": ["scale"]}
    assert "What is the value of gain (float64)?" in browser.post(page, chosen).text
    assert not Job.objects.exists()
    browser.post(page, chosen | {"answer:args.gain.value": "3", "keys": "sizes.n = 500\r\n"})
    run_next()

    job, mep = Job.objects.get(kind="extract"), Kernel.objects.get().revision.mep
    assert (job.state, job.result["status"]) == ("succeeded", "ok")
    assert (mep.spec.timed_sizes, mep.spec.args["gain"].value) == ({"n": 500}, 3)
    assert set(mep.application.files) == {"src/scale.c", "include/real.h"}
    assert Job.objects.filter(kind="benchmark", state="queued").exists()
    assert "Open scale" in browser.get(job.get_absolute_url()).text
    assert "args.gain.value = 3" in browser.get(f"{page}?job={job.pk}").text


@pytest.mark.django_db(transaction=True)
def test_a_job_that_lacks_an_answer_says_which_and_adds_no_kernel(api, browser):
    listed = api.client.post(api.path("sources/"), {"file": archive(), "flags": "-DREAL=float"})
    assert [kernel["name"] for kernel in listed.json()["kernels"]] == ["scale"]
    route = f"sources/{listed.json()['id']}/extract/"
    assert "did you mean 'scale'" in api.post(route, {"kernels": ["scal"]}).json()["detail"]
    job = api.post(route, {"kernels": ["scale"]}).json()
    run_next()
    assert list(api.get(f"jobs/{job['id']}/").json()["result"]["missing"]) == ["args.gain.value"]
    assert "No kernel was added" in browser.get(job["url"]).text
    assert not Kernel.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_model_that_is_asked_for_an_answer_spends_the_projects_tokens(api, model_server):
    Project.objects.update(token_limit=1)
    model_server.script = lambda request: "I cannot tell."
    listed = api.client.post(api.path("sources/"), {"file": archive(), "flags": "-DREAL=float"})
    api.post(f"sources/{listed.json()['id']}/extract/", {"kernels": ["scale"]})
    assert "limit of 1 model tokens" in run_next().result["mep"]
    assert (len(model_server.requests), api.get("usage/").json()["tokens"]) == (1, 1000)


@pytest.mark.needs("gcc")
@pytest.mark.django_db(transaction=True)
def test_a_queue_that_filled_meanwhile_does_not_lose_the_kernel(api):
    listed = api.client.post(api.path("sources/"), {"file": archive(), "flags": "-DREAL=float"})
    answers = {"args.gain.value": "3", "sizes.n": "500"}
    api.post(f"sources/{listed.json()['id']}/extract/", {"kernels": ["scale"], "answers": answers})
    Project.objects.update(job_limit=0)
    assert (run_next().state, Kernel.objects.get().name) == ("succeeded", "scale")


def test_an_extraction_never_takes_another_kernels_name_unasked(api, original):
    Kernel.objects.update(name="scale")
    number = api.client.post(api.path("sources/"), {"file": archive(), "flags": "-DREAL=int"})
    job = api.post(f"sources/{number.json()['id']}/extract/", {"kernels": ["scale"]}).json()
    assert job["options"]["name"] == "scale-2"


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        ({"notes.txt": b"x"}, "", "has 0 C, C++, CUDA, HIP or OpenCL sources"),
        (FILES, "-D", "the flags cannot be read"),
        (FILES, "-DA='x", "the flags cannot be read"),
        (FILES, "main.c", "main.c, which is not in the upload"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(browser, files, flags, cause):
    assert cause in browser.post("/extract/", {"uploads": archive(files), "flags": flags}).text
    assert not Upload.objects.exists()


def test_an_include_cannot_reach_the_hubs_own_files(api, tmp_path):
    (outside := tmp_path / "outside.h").write_text("__global__ void hidden() {}")
    file = SimpleUploadedFile("a.cu", f'#include "{outside}"'.encode())
    listed = api.client.post(api.path("sources/"), {"file": file}).json()
    assert (listed["kernels"], listed["missing_headers"]) == ([], [str(outside)])
