"""A model's replies. These are scripted."""

from hypothesis import strategies as st

from kernelhub.engine.optimize.client import Reply
from kernelhub.engine.optimize.replies import UnusableReply, fingerprint, read_proposal
from tests.optimize.test_replies import MEP, TWO_PASSES, propose
from tests.properties.examples import damaged_text, for_all, read_or_refused
from tests.support.prefix_sum import FAST, ORIGINAL

PROSE = st.lists(st.sampled_from(["Tile it.", "Use `x`.", "\n\n", "**Why**", "a < b", "é"])).map(
    " ".join
)
REMARKS = st.text("ab {}=#<>*`~", max_size=12).map("// {}.\n".format)
ASIDES = st.sampled_from(
    ["", f"```c\n{ORIGINAL}```\n", "```sh\nmake\n```\n", "```c\nx += 1;\n```\n"]
)


@for_all(
    40,
    1000,
    prose=st.tuples(PROSE, PROSE),
    asides=st.tuples(ASIDES, ASIDES),
    remark=REMARKS,
    fence=st.sampled_from(["```", "````", "~~~"]),
    label=st.sampled_from(["", "c", "C", "cpp", "c title=scan.c"]),
    reasoning=st.sampled_from(["", "<think>```c\nint x;\n```</think>", "Hmm ```c\n{</think>\n"]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_the_new_source_is_found_whatever_surrounds_it(
    prose, asides, remark, fence, label, reasoning, ending
):
    source = remark + FAST
    text = (
        f"{reasoning}{prose[0]}\n{asides[0]}{fence}{label}\n{source}{fence}\n{asides[1]}{prose[1]}"
    )
    variant = propose(text.replace("\n", ending)).variant
    assert variant.source == source
    assert fingerprint(variant) == fingerprint(propose(f"```\n{FAST}```").variant)


@for_all(30, 300, length=st.integers(0, len(FAST)), prose=PROSE)
def test_a_reply_that_stops_inside_its_source_is_never_used(length, prose):
    try:
        status = propose(f"{prose}\n```c\n{FAST[:length]}")
    except UnusableReply as refusal:
        status = refusal.status
    assert status in ("cut_off", "no_code")


@for_all(
    80,
    3000,
    text=damaged_text(
        [f"Two passes.\n```c\n{FAST}```\n```toml{TWO_PASSES}```\n"],
        ["```", "~~~", "<think>", "</think>", "> ", "[original]\n", "\ud800"],
    ),
    port_to=st.sampled_from([None, "cuda", "openmp"]),
)
def test_a_damaged_reply_is_used_or_has_a_status(text, port_to):
    with read_or_refused(UnusableReply):
        reply = Reply(text=text, finish_reason="stop")
        assert read_proposal(reply, MEP, MEP.original, port_to=port_to).variant.source.encode()
