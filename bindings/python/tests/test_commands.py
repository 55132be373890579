"""The functions that start the command."""

import subprocess
import sys

import gfxasm
import pytest


def test_explain_takes_text_and_bytes():
    assert gfxasm.explain(bytes.fromhex("02070202"), "gfx942")["text"] == "v_add_f32_e32 v1, v2, v3"
    assert gfxasm.explain("s_nop")["mnemonic"] == "s_nop"
    with pytest.raises(gfxasm.CommandError, match="s_barrier_signal") as raised:
        gfxasm.explain("s_barrier", "gfx1201")
    assert raised.value.exit_code == 1


def test_targets_and_oracles_are_listed():
    assert {"name": "gfx600", "aliases": ["tahiti"]}.items() <= gfxasm.targets()[0].items()
    (oracle,) = gfxasm.oracles("gfx942", llvm="llvm-mc-22")
    assert oracle["identity"]["kind"] == "tools"


def test_a_new_kernel_runs_and_replaces_its_edit_in_a_bundle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gfxasm.new("-first", "gfx942")
    source = (tmp_path / "-first/kernel.s").read_text()
    assert not gfxasm.run(source, launch="-first/launch.toml").findings

    edited = gfxasm.assemble_hsaco(source.replace("s_endpgm", "s_nop 3\ns_endpgm"))
    (tmp_path / "old.co").write_bytes(gfxasm.assemble_hsaco(source))
    (tmp_path / "new.co").write_bytes(edited)
    flags = ["--type=o", "--targets=hipv4-amdgcn-amd-amdhsa--gfx942", "--input=old.co", "--output=bundle"]
    subprocess.run([sys.executable, "-m", "gfxasm", "bundler", *flags], check=True)
    gfxasm.replace("bundle", tmp_path / "new.co", "bundle")
    assert bytes(gfxasm.open("bundle").objects[0]) == edited


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in for HIP needs Linux")
def test_hip_gives_the_program_its_runtime_and_returns_its_exit_code():
    count = "import ctypes as c; n = c.c_int(); c.CDLL('libamdhip64.so').hipGetDeviceCount(c.byref(n))"
    assert gfxasm.hip([sys.executable, "-c", f"{count}; raise SystemExit(40 + n.value)"], "gfx1100", seed=0) == 41
