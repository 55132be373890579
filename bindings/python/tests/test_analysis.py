"""`size`, `diff`, `graph`, `lift`, `fix`, and the options of `check` and `verify`."""

import json
from pathlib import Path

import gfxasm
import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
SOURCE = (EXAMPLES / "saxpy.s").read_text()
LAUNCH = EXAMPLES / "saxpy.toml"
HASTY = SOURCE.replace("    s_waitcnt vmcnt(0)\n", "")


def test_size_counts_the_bytes_that_decode_reads():
    (function,) = gfxasm.size(SOURCE, kernel="sax*")
    instructions = gfxasm.decode(gfxasm.assemble_hsaco(SOURCE))
    assert (function.name, function.target, function.address) == ("saxpy", "gfx942", instructions[0].offset)
    assert (function.code_bytes, function.instructions) == (sum(it.size for it in instructions), len(instructions))
    with pytest.raises(gfxasm.UsageError, match="no function fits"):
        gfxasm.size(SOURCE, kernel="other")


def test_diff_says_what_changed_and_whether_that_is_worse():
    assert gfxasm.diff(SOURCE, EXAMPLES / "saxpy.s").identical
    report = gfxasm.diff(HASTY, SOURCE)
    (function,) = report.functions
    assert (report.passed, function.status, function.worse) == (False, "changed", ["size"])
    assert function.size["code_bytes"].after == function.size["code_bytes"].before + 4
    assert "s_waitcnt vmcnt(0)" in str(report)
    assert [gfxasm.diff(HASTY, SOURCE, fail_if=what).passed for what in ("size", ["vgprs", "spills"])] == [False, True]
    renamed = gfxasm.diff(HASTY, SOURCE.replace("saxpy", "axpy"), pair={"saxpy": "axpy"})
    assert renamed.functions[0].name_before == "saxpy"
    with pytest.raises(gfxasm.UsageError, match="the measures are"):
        gfxasm.diff(HASTY, SOURCE, fail_if="speed")


def test_diff_run_compares_results():
    assert gfxasm.diff_run(HASTY, SOURCE, LAUNCH).identical
    report = gfxasm.diff_run(SOURCE, SOURCE.replace("v_fmac_f32", "v_mul_f32"), LAUNCH)
    (buffer,) = report.buffers
    assert (report.identical, buffer.argument, buffer.different, buffer.values) == (False, 3, 5, [0.5, 0])


def test_graph_has_each_format():
    assert gfxasm.graph(SOURCE).startswith("digraph")
    assert json.loads(gfxasm.graph(SOURCE, format="json"))["functions"][0]["name"] == "saxpy"
    assert "lds-race" in gfxasm.graph(EXAMPLES / "reverse.s", launch=EXAMPLES / "reverse.toml")
    for options, cause in [({"format": "png"}, "formats are"), ({"format": "dot", "launch": LAUNCH}, "DOT has no")]:
        with pytest.raises(gfxasm.UsageError, match=cause):
            gfxasm.graph(SOURCE, **options)


def test_lifted_source_rebuilds_the_file():
    hsaco = gfxasm.assemble_hsaco(SOURCE)
    assert gfxasm.assemble_hsaco(gfxasm.lift(hsaco)) == hsaco
    assert gfxasm.lift(hsaco, portable=True) != gfxasm.lift(hsaco)
    with pytest.raises(gfxasm.UsageError, match="2 code objects"):
        gfxasm.lift(gfxasm.File(gfxasm.open(hsaco).objects * 2))


def test_fix_inserts_what_check_finds(tmp_path):
    (finding,) = gfxasm.check(HASTY).findings
    assert (finding.rule, finding.fix) == ("missing-wait", ["s_waitcnt vmcnt(0)"])
    assert gfxasm.check(HASTY, allow="missing-wait").findings == []
    path = tmp_path / "hasty.s"
    path.write_bytes(b"; \xe9\n" + HASTY.encode())
    for given, line in [(HASTY, finding.line), (path, finding.line + 1)]:
        fixed = gfxasm.fix(given)
        assert (fixed.whole, [(it.line, it.instructions) for it in fixed.inserted]) == (True, [(line, finding.fix)])
        assert gfxasm.assemble_hsaco(fixed.source) == gfxasm.assemble_hsaco(SOURCE)
    assert gfxasm.fix(HASTY, allow="missing-wait").source == HASTY
    with pytest.raises(gfxasm.UsageError, match="it is not source"):
        gfxasm.fix(gfxasm.assemble_hsaco(HASTY))


def test_verify_takes_text_for_expect():
    def verdict(expect, **options):
        return gfxasm.verify(SOURCE, llvm=[], expect=expect, **options).verdict

    assert verdict("s_endpgm") == verdict(b"s_endpgm") == verdict("v_fmac_f32 v2, s5, v1\ns_endpgm") == "unconfirmed"
    assert verdict("v_fmac_f32_e32 v2, s5, v7") == verdict("s_endpgm", mnemonic="V_*") == "failed"
    with pytest.raises(gfxasm.Error, match="missing.s"):
        verdict("missing.s")


def test_verify_selects_records_and_replays(tmp_path):
    source, log = '.if ON\n.include "saxpy.s"\n.endif', tmp_path / "run.log"
    log.write_text("passed")
    start = gfxasm.size(SOURCE)[0].address
    report = gfxasm.verify(
        gfxasm.open(source, include=EXAMPLES, defines={"ON": 1}),
        kernel=["saxpy"],
        addresses=range(start, start + 16),
        expect="s_load_dwordx2 s[4:5], s[0:1], 0",
        llvm="llvm-mc-22",
        timeout=60,
        packet=tmp_path / "packet",
        source=EXAMPLES / "saxpy.s",
        compiler="mine 1.0",
        compile_command="mine saxpy",
        execution="passed",
        execution_log=log,
    )
    assert (report.qualified, report.details["counts"]["identical"]) == (True, 2)
    assert "mine saxpy" in json.dumps(report.details["provenance"])
    assert gfxasm.replay(tmp_path / "packet", llvm="llvm-mc-22").qualified
    assert gfxasm.verify(source, include=EXAMPLES, defines={"ON": 1}, llvm=[]).verdict == "unconfirmed"
    for options in [{"timing_log": log}, {"addresses": range(4, 0)}, {"timeout": 0}]:
        with pytest.raises(gfxasm.UsageError, match="must"):
            gfxasm.verify(SOURCE, **options)
