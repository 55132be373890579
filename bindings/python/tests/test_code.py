"""`decode`, `compare` and `eval`."""

import json
import subprocess
import sys
from pathlib import Path

import gfxasm
import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


def decoded(source, target, **options):
    return gfxasm.decode(gfxasm.assemble(source, target), target, **options)


def test_an_instruction_has_its_meaning():
    _, fma = decoded("s_nop 0\nv_fma_f32 v1, -|v2|, 1.5, s3 clamp", "gfx1100")
    assert (fma.offset, fma.size, fma.mnemonic, fma.format) == (4, 12, "v_fma_f32", "VOP3")
    assert (fma.operation, fma.modifiers, fma.second) == ("fma(f32)", {"clamp": 1}, None)
    assert [it.place for it in fma.operands] == ["v1", "v2", "literal", "s3"]
    assert (fma.operands[1].neg, fma.operands[2].value, fma.operands[2].bits) == (True, 1.5, 0x3FC00000)
    assert gfxasm.assemble(str(fma), "gfx1100") == bytes(fma)


def test_registers_are_named_one_by_one_with_the_implicit_ones():
    load, save = decoded("s_load_dwordx2 s[4:5], s[0:1], 0\ns_and_saveexec_b64 s[6:7], vcc", "gfx942")
    assert (load.reads, load.writes) == (["s0", "s1"], ["s4", "s5"])
    assert save.writes == ["s6", "s7", "exec_lo", "exec_hi", "scc"]
    assert decoded("s_set_vgpr_msb 0x40\nv_mov_b32 v1, 0", "gfx1250")[1].writes == ["v257"]


def test_a_dual_instruction_has_a_second_half():
    (dual,) = decoded("v_dual_mov_b32 v0, v2 :: v_dual_add_nc_u32 v1, 7, v3", "gfx1100")
    assert (dual.writes, dual.second.mnemonic, dual.second.second) == (["v0", "v1"], "v_dual_add_nc_u32", None)
    assert dual.second.operands[1].value == 7


def test_operands_are_those_that_the_command_prints():
    words = [sys.executable, "-m", "gfxasm", "disasm", EXAMPLES / "wmma.s", "--json", "--operands"]
    printed = []

    def gather(members):
        printed.extend(members.get("operands", []))
        return members

    json.loads(subprocess.run(words, capture_output=True, check=True).stdout, object_hook=gather)
    operands = [operand for it in gfxasm.decode(gfxasm.open(EXAMPLES / "wmma.s")) for operand in it.operands]
    assert len(operands) == len(printed) > 20
    for operand, members in zip(operands, printed):
        wanted = {key: int(value, 16) if key == "bits" else value for key, value in members.items()}
        assert {key: getattr(operand, key) for key in members} == wanted


def test_bytes_that_are_no_instruction_are_refused_or_skipped():
    code = b"\xff" * 4 + gfxasm.assemble("s_endpgm", "gfx942")
    with pytest.raises(gfxasm.FormatError, match="at 0x0 on gfx942"):
        gfxasm.decode(code, "gfx942")
    with pytest.raises(gfxasm.FormatError, match="at 0x0"):
        gfxasm.decode(code[4:7], "gfx942")
    words = np.frombuffer(code, np.uint32)
    assert [(it.offset, it.mnemonic) for it in gfxasm.decode(words, "gfx942", skip_unknown=True)] == [(4, "s_endpgm")]


def test_compare_names_the_field():
    assert gfxasm.compare(bytes.fromhex("02070202"), "v_add_f32 v1, v2, v3", "gfx942") is None
    mismatch = gfxasm.compare(bytes.fromhex("02090202"), "v_add_f32 v1, v2, v3", "gfx942")
    assert (mismatch.offset, mismatch.only_unused_bits) == (0, False)
    assert str(mismatch).endswith("vsrc1 is 0x4 where 0x3 was meant")


@pytest.mark.parametrize(
    ("given", "lanes"),
    [
        (1.5, [0x3FC00000] * 3),
        (-1, [0xFFFFFFFF] * 3),
        ([7], [7, 0, 0]),
        ([1, 2.5], [0x3F800000, 0x40200000, 0]),
        (np.arange(32), [0, 1, 2]),
        (np.array([1.5]), [0x3FC00000, 0, 0]),
        (np.array([1, 2], ">f2"), [0x3C00, 0x4000, 0]),
        (np.array(1, np.float16), [0x3C00] * 3),
        (np.array([0x7F800001], np.uint32).view(np.float32), [0x7F800001, 0, 0]),
        ("bf16:1", [0x3F80] * 3),
    ],
)
def test_eval_takes_values_in_each_form(given, lanes):
    assert gfxasm.eval("v_mov_b32 v1, v0", "gfx1100", {"v0": given}).registers["v1"][:3] == lanes


def test_eval_runs_text_and_bytes():
    source = "v_add_f32 v1, v0, v0\ns_add_u32 s0, s0, 1"
    for code in (source, gfxasm.assemble(source, "gfx942")):
        done = gfxasm.eval(code, "gfx942", {"v0": [1.5, 2.5], "s0": 0xFFFFFFFF})
        assert (done.floats("v1")[:3], done.registers["scc"], done.instructions) == ([3, 5, 0], 1, 2)


def test_eval_refuses_what_it_cannot_do():
    for registers, cause in [({"v999": 1}, "v999"), ({"v0": [0] * 65}, "at most 64"), ({"v0": 1 << 32}, "fit")]:
        with pytest.raises(gfxasm.UsageError, match=cause):
            gfxasm.eval("s_nop 0", "gfx942", registers)
    with pytest.raises(gfxasm.UsageError, match="starts a comment"):
        gfxasm.eval("s_nop 0; s_nop 1", "gfx942")
    with pytest.raises(gfxasm.RunError, match=r"\[trap\]"):
        gfxasm.eval("s_trap 2", "gfx942")
    endless = gfxasm.eval("top: s_add_u32 s0, s0, 1\ns_branch top", "gfx942", max_steps=50_000, check=False)
    assert [it.rule for it in endless.findings] == ["step-limit"]
    assert endless.instructions > 40_000
