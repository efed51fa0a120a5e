import textwrap

import pytest

from kernelhub.engine.optimize.client import Reply
from kernelhub.engine.optimize.replies import UnusableReply, fingerprint, read_proposal
from tests.support import prefix_sum
from tests.support.model_server import fenced
from tests.support.prefix_sum import FAST, ORIGINAL, WRONG

MEP = prefix_sum.mep()
TWO_PASSES = """
params = { CHUNK = [64, 128] }
scratch = { totals = { type = "int32", shape = ["ceil_div(n, CHUNK)"] } }

[[launch]]
kernel = "first"
args = ["n", "x", "totals"]

[[launch]]
kernel = "second"
args = ["n", "x", "totals", "y"]
"""


def propose(text, finish_reason="stop"):
    return read_proposal(Reply(text=text, finish_reason=finish_reason), MEP, MEP.original)


def test_prose_and_one_source_keep_the_parents_launches():
    proposal = propose(fenced(FAST, "Keep a\nrunning total."))
    assert proposal.idea == "Keep a running total."
    assert proposal.variant.source == FAST
    assert proposal.variant.spec.launch == MEP.original.spec.launch


@pytest.mark.parametrize(
    "text",
    [
        fenced(FAST, language=""),
        fenced(FAST, language="C++ title=scan.c"),
        fenced(FAST).replace("\n", "\r\n"),
        fenced(FAST).replace("```", "~~~"),
        "1. The file:\n\n" + textwrap.indent(f"```c\n{FAST}```", "   "),
        fenced(ORIGINAL, "Before:") + fenced(FAST, "After:"),
        fenced(FAST) + fenced("int main() {\n" + "  scan(n, x, y);\n" * 20 + "}", "Call it:"),
        fenced("total += x[i];", "The key line:") + fenced(FAST) + fenced("gcc a.c", "", "bash"),
        f"<answer>\n```c\n{FAST}```\n</answer>",
        fenced(FAST) + fenced("void scan(int n, const int *x, int *y) {\n  // ...\n}", "Key:"),
        fenced(FAST) + fenced(ORIGINAL, "The original was:"),
        f"```c\n{FAST}``` That is all there is to it.",
        f"{fenced(FAST)}```\nHope this helps.",
        f"```markdown\n{fenced(FAST)}```",
        f"{fenced(FAST)}<reasoning>{fenced(WRONG)}</reasoning>",
        f"[THINK]{fenced('flags = [1]', '', 'toml')}[/THINK]{fenced(FAST)}",
        f"Here it is: ```c\n{FAST}```",
        f"```c\n{FAST.rstrip()}```\nDone.",
    ],
)
def test_the_source_is_found_however_the_reply_is_laid_out(text):
    assert propose(text).variant.source == FAST


@pytest.mark.parametrize("opening", ["<think>", ""])
def test_drafts_inside_reasoning_do_not_count(opening):
    assert propose(f"{opening}{fenced(WRONG)}</think>{fenced(FAST)}").variant.source == FAST
    with pytest.raises(UnusableReply) as raised:
        propose(f"{opening}{fenced(WRONG)}</think>I cannot improve it.")
    assert raised.value.status == "no_code"


@pytest.mark.parametrize(
    ("text", "finish_reason", "status"),
    [
        ("", "stop", "empty_reply"),
        (f"<think>{fenced(FAST)}", "stop", "empty_reply"),
        (fenced(FAST), "length", "cut_off"),
        ("", "length", "cut_off"),
        (f"```c\n{FAST[:40]}", "stop", "cut_off"),
        ("Use a running total.", "stop", "no_code"),
        (fenced(FAST) + fenced("launch = 3 3", "", "toml"), "stop", "invalid"),
        (fenced(FAST) + fenced('flags = ["-fplugin=x.so"]', "", "toml"), "stop", "invalid"),
    ],
)
def test_a_reply_with_nothing_to_compile_says_why(text, finish_reason, status):
    with pytest.raises(UnusableReply) as raised:
        propose(text, finish_reason)
    assert raised.value.status == status


@pytest.mark.parametrize(
    "table", [TWO_PASSES, "[original]" + TWO_PASSES.replace("[[", "[[original.")]
)
def test_a_candidate_may_bring_launches_parameters_and_scratch(table):
    spec = propose(
        fenced("void first() {}\nvoid second() {}") + fenced(table, "", "toml")
    ).variant.spec
    assert [call.kernel for call in spec.calls()] == ["first", "second"]
    assert spec.default_params == {"CHUNK": 64}
    assert list(spec.scratch) == ["totals"]


@pytest.mark.parametrize("label", ["toml", "", "ini"])
def test_keys_count_in_any_number_of_blocks_however_labelled(label):
    blocks = (fenced(part, "", label) for part in TWO_PASSES.split("\n\n", 1))
    spec = propose(fenced(FAST) + "".join(blocks)).variant.spec
    assert (list(spec.params), len(spec.launch)) == (["CHUNK"], 2)


def test_a_toml_block_alone_changes_only_the_keys():
    variant = propose(fenced('flags = ["-O2"]', language="toml")).variant
    assert (variant.source, variant.spec.flags) == (ORIGINAL, ["-O2"])


def test_comments_and_layout_do_not_make_a_new_variant():
    def of(source):
        return fingerprint(propose(fenced(source)).variant)

    reworded = "/* Faster! */\n" + ORIGINAL.replace("    ", "\t").replace(";\n", "; // tuned\n")
    assert of(reworded) == fingerprint(MEP.original)
    assert of(ORIGINAL.replace("<=", "<")) != fingerprint(MEP.original)


@pytest.mark.parametrize("run", ["\n", " ", '\\"', "scan("])
def test_a_reply_that_repeats_itself_is_still_read(run):
    source = f"{FAST}{run * 100_000}x\n"
    assert propose(fenced(source)).variant.source == source
