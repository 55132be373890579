"""The installed package. The tests of `verify` need LLVM 22."""

import glob
import pickle
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import gfxasm
import pytest

SAXPY = Path(__file__).parents[3] / "examples" / "saxpy.s"
COMMAND = Path(sysconfig.get_path("scripts")) / "gfxasm"


def test_code_goes_to_bytes_and_back():
    assert gfxasm.assemble("s_endpgm", "gfx1170") == bytes.fromhex("0000b0bf")
    code = gfxasm.assemble("top: v_cmp_eq_u32 vcc, 1 + 1, v0\ns_cbranch_vccz top", "gfx1100", wave=64)
    listing = gfxasm.disassemble(bytearray(code), "gfx1100", wave=64)
    assert "v_cmp_eq_u32_e32 vcc, 2, v0" in listing
    assert gfxasm.assemble(listing, "gfx1100", wave=64) == code


def test_errors_carry_line_and_column():
    with pytest.raises(gfxasm.AssemblyError) as raised:
        gfxasm.assemble("s_nop 0\nv_mov_b32 v256, 0\n  v_nope", "gfx942")
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.line, error.column) == (2, 11)
        assert [(each.line, each.column) for each in error.diagnostics] == [(2, 11), (3, 3)]
        assert str(error).startswith("<source>:2:11: error: ")
    with pytest.raises(gfxasm.AssemblyError) as raised:
        gfxasm.verify(b"s_nop 0\n v_nope", "gfx942", llvm=[])
    assert (raised.value.line, raised.value.column) == (2, 2)


def test_other_faults_have_their_own_exceptions():
    with pytest.raises(ValueError, match="unknown processor 'gfx943'"):
        gfxasm.assemble("s_endpgm", "gfx943")
    with pytest.raises(gfxasm.UsageError, match="names no processor"):
        gfxasm.assemble_hsaco("s_endpgm")
    with pytest.raises(gfxasm.UsageError, match="needs a target"):
        gfxasm.disassemble(bytes.fromhex("0000b0bf"))
    with pytest.raises(gfxasm.FormatError, match="not a code object"):
        gfxasm.open(bytes(100))
    with pytest.raises(FileNotFoundError):
        gfxasm.open("no such file")
    with pytest.warns(gfxasm.AssemblyWarning, match="careful"):
        gfxasm.assemble('.warning "careful"', "gfx942")


def test_a_built_code_object_opens_with_its_kernels_and_metadata():
    hsaco = gfxasm.assemble_hsaco('.if ON\n.include "saxpy.s"\n.endif', include=[SAXPY.parent], defines={"ON": 1})
    (code_object,) = gfxasm.open(hsaco).objects
    (kernel,) = code_object.kernels
    assert (code_object.target, kernel.name, kernel.vgprs, kernel.occupancy) == ("gfx942", "saxpy", 3, 8)
    assert [argument.offset for argument in kernel.arguments] == [0, 4, 8, 16]
    assert code_object.metadata[0]["amdhsa.kernels"][0][".reqd_workgroup_size"] == [256, 1, 1]
    assert bytes(code_object) == hsaco
    assert "v_fmac_f32_e32 v2, s5, v1" in gfxasm.disassemble(hsaco)
    assert gfxasm.open(SAXPY).kernels == [kernel]
    with pytest.raises(gfxasm.UsageError, match="no code object for gfx90a"):
        gfxasm.open(hsaco, "gfx90a")


def test_check_gives_findings_with_their_lines():
    assert gfxasm.check(SAXPY).findings == []
    lines = SAXPY.read_text().replace("next_free_vgpr .amdgcn.next_free_vgpr", "next_free_vgpr 8").splitlines()
    at = lines.index(".Ldone:")
    lines.insert(at, "v_mov_b32 v40, 0")
    (error,) = gfxasm.check("\n".join(lines).encode()).errors
    assert (error.rule, error.kernel, error.line) == ("register-count", "saxpy", at + 1)


def test_verify_drives_llvm_as_a_tool_and_as_a_library(tmp_path):
    hsaco = gfxasm.assemble_hsaco(SAXPY.read_text())
    for llvm in ["llvm-mc-22", glob.glob("/usr/lib/*/libLLVM.so.22*")[0]]:
        assert gfxasm.verify(hsaco, llvm=llvm).qualified
    report = gfxasm.verify(b"s_endpgm ; BF800000", "gfx942", llvm=[], packet=tmp_path / "packet")
    assert (report.verdict, (tmp_path / "packet" / "packet.json").exists()) == ("failed", True)
    assert "s_endpgm" in str(report)


def test_long_work_lets_other_threads_run():
    started, finished = threading.Event(), threading.Event()

    def work():
        started.set()
        gfxasm.assemble(".rept 2000000\ns_nop 0\n.endr", "gfx942")
        finished.set()

    # With no switch on a timer, this thread runs again only when the other gives way by itself.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        started.wait()
        assert not finished.is_set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)


def test_the_command_and_its_stand_ins_run(tmp_path):
    def run(*words, given=""):
        return subprocess.run(words, input=given, capture_output=True, text=True, check=False)

    assert run(COMMAND, "asm", "-", "--target", "gfx1170", "--emit", "hex", given="s_endpgm").stdout == "BFB00000\n"
    assert run(sys.executable, "-m", "gfxasm", "asm", "-", "--target", "gfx900", given="v_nope").returncode == 1
    (tmp_path / "llvm-mc").symlink_to(COMMAND)
    listed = run(tmp_path / "llvm-mc", "-triple=amdgcn", "-mcpu=gfx900", "-show-encoding", given="s_nop 1")
    assert "[0x01,0x00,0x80,0xbf]" in listed.stdout


def test_the_manuals_examples_run(monkeypatch, capsys):
    root = SAXPY.parents[1]
    monkeypatch.chdir(root)
    examples = (root / "docs" / "libraries.md").read_text().split("```python")[1:]
    exec("".join(example.split("```")[0] for example in examples), {})
    assert capsys.readouterr().out.endswith("saxpy 3 8\nqualified\n")


def test_verify_takes_the_rules_for_expected_text(tmp_path):
    source, expected = b"v_mov_b32 v1, 0x1234\ns_nop 0\ns_endpgm", tmp_path / "expected.s"
    expected.write_text("v_mov_b32 v1, size\ns_endpgm")

    def verdict(**rules):
        return gfxasm.verify(source, "gfx942", llvm=[], expect=expected, **rules).verdict

    assert verdict() == "failed"
    assert verdict(any_symbols="size") == "unconfirmed"
    assert verdict(any_symbols=["size"], adjacent=True) == "failed"


def test_verify_runs_launches_on_the_model(tmp_path):
    right, wrong = tmp_path / "right.toml", tmp_path / "wrong.toml"
    for path, wanted in [(right, 7), (wrong, 8)]:
        buffers = f"{{type = 'f32', values = [3]}}, {{type = 'f32', values = [1], expect = [{wanted}]}}"
        arguments = f"{{type = 'u32', value = 1}}, {{type = 'f32', value = 2}}, {buffers}"
        path.write_text(f"groups = 1\ngroup_size = 256\nargument = [{arguments}]")

    def status(launch, **limits):
        return gfxasm.verify(SAXPY, llvm=[], launch=launch, **limits).details["execution"]["status"]

    assert (status(right), status([right, wrong]), status(right, max_steps=3)) == ("passed", "failed", "failed")
