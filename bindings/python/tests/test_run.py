"""`run`, on arrays and on launch files."""

import array
import ctypes
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gfxasm
import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
SAXPY = gfxasm.open(EXAMPLES / "saxpy.s")


def saxpy(x, y, count=None, **options):
    count = len(y) if count is None else count
    arguments = [np.uint32(count), np.float32(2.5), x, y]
    return gfxasm.run(SAXPY, groups=max(1, -(-count // 256)), group_size=256, arguments=arguments, **options)


def kernel(body):
    """It has two buffers, whose addresses are in s[4:5] and s[6:7]."""
    head = ".kernel k\n.argument a, buffer\n.argument b, buffer\ns_load_dwordx4 s[4:7], s[0:1], 0\ns_waitcnt 0"
    return f'.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n{head}\n{body}\ns_endpgm\n.end_kernel'


@pytest.mark.parametrize(("count", "jobs"), [(0, 1), (300, 1), (30_000, 1), (200_000, 2)])
def test_arrays_change_in_place_once(count, jobs):
    x, y = np.arange(count, dtype=np.float32), np.ones(count, np.float32)
    report = saxpy(x, y, sanitize=True, jobs=jobs)
    assert (report.findings, report.instructions > 0) == ([], True)
    assert np.array_equal(y, 2.5 * np.arange(count) + 1)
    assert np.array_equal(x, np.arange(count))


def test_each_form_of_a_file_runs():
    source = (EXAMPLES / "saxpy.s").read_text()
    forms = [EXAMPLES / "saxpy.s", str(EXAMPLES / "saxpy.s"), source, gfxasm.assemble_hsaco(source), SAXPY.objects[0]]
    x, y = array.array("f", [2]), (ctypes.c_float * 1)(0)
    for file in forms:
        gfxasm.run(file, kernel="sax*", group_size=(256, 1), arguments=[ctypes.c_uint32(1), b"\0\0\x80\x3f", x, y])
    assert y[0] == 2 * len(forms)


def test_arrays_that_share_memory_share_it_in_the_kernel():
    x = np.arange(8, dtype=np.float32)
    saxpy(x, x)
    assert np.array_equal(x, 3.5 * np.arange(8))
    # It stores through b, and then copies a[2] to a[0].
    steps = ["v_mov_b32 v1, 9", "global_store_byte v0, v1, s[6:7]", "global_load_ubyte v2, v0, s[4:5] offset:2"]
    source = kernel("\n".join([*steps, "s_waitcnt 0", "global_store_byte v0, v2, s[4:5]"]))
    memory = np.zeros(8, np.uint8)
    gfxasm.run(source, group_size=1, arguments=[memory[1:5], memory[3:]])
    assert list(memory) == [0, 9, 0, 9, 0, 0, 0, 0]


def test_a_read_only_array_may_be_read_and_not_changed():
    frozen, y = np.frombuffer(np.ones(4, np.float32).tobytes(), np.float32), np.zeros(4, np.float32)
    saxpy(frozen, y)
    assert list(y) == [2.5] * 4
    with pytest.raises(gfxasm.UsageError, match="argument 4: it is read-only"):
        saxpy(y, frozen)
    assert list(frozen) == [1] * 4
    view = y.view()
    view.flags.writeable = False
    saxpy(view, y)
    assert list(y) == [8.75] * 4


@pytest.mark.parametrize(
    ("place", "argument", "cause"),
    [
        (0, 4, "argument 1: .*np.int32"),
        (0, -4, "argument 1: a Python int"),
        (0, np.int64(4), "argument 1: the kernel takes 4 bytes here, and this value has 8"),
        (0, np.array(4, np.uint32), "argument 1: the kernel takes a value"),
        (1, 2.5, r"argument 2: .*np.float32\(2.5\)"),
        (1, np.float64(2.5), "argument 2: the kernel takes 4 bytes"),
        (2, [1.0] * 4, "argument 3: a list is no array"),
        (2, np.ones(4, object), "argument 3: its type is object"),
        (2, np.ones(4, ">f4"), "argument 3: .*little-endian"),
        (2, memoryview(bytes(16)), "argument 3: .*writable"),
        (3, np.ones(8, np.float32)[::2], "argument 4: .*contiguous"),
        (3, np.ones(4, np.float32)[::-1], "argument 4: .*contiguous"),
        (3, np.ones((2, 2), np.float32).T, "argument 4: .*contiguous"),
        (3, gfxasm.Lds(16), "argument 4: .*no pointer into LDS"),
    ],
)
def test_an_argument_that_could_give_a_wrong_result_is_refused(place, argument, cause):
    arguments = [np.uint32(4), np.float32(1), np.ones(4, np.float32), np.ones(4, np.float32)]
    arguments[place] = argument
    with pytest.raises(gfxasm.UsageError, match=cause):
        gfxasm.run(SAXPY, group_size=256, arguments=arguments)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group_size": None}, "give the group_size"),
        ({"group_size": 64}, "group_size: the kernel requires"),
        ({"groups": (1, 1, 1, 2)}, "one to three"),
        ({"groups": -1}, "groups: -1"),
        ({"max_steps": -1}, "max_steps: -1"),
        ({"arguments": []}, "`count` is missing"),
        ({"kernel": "other"}, "no kernel 'other'"),
        ({"target": "gfx90a"}, "no code object for gfx90a"),
        ({"allow": "trap"}, "no rule or hazard is called 'trap'"),
        ({"max_memory": 8}, "the limit is 8"),
        ({"launch": EXAMPLES / "saxpy.toml"}, "cannot be given too"),
    ],
)
def test_a_wrong_launch_is_refused(options, cause):
    usual = {"group_size": 256, "arguments": [np.uint32(0), np.float32(0), None, np.ones(4, np.float32)]}
    with pytest.raises(gfxasm.UsageError, match=cause):
        gfxasm.run(SAXPY, **{**usual, **options})


def test_a_fault_leaves_the_arrays_as_they_were():
    x, y = np.ones(300, np.float32), np.zeros(400, np.float32)
    with pytest.raises(gfxasm.RunError, match=r"saxpy.s:\d+: error: .*argument 4 \(y\)") as raised:
        saxpy(x, y[:299], count=300)
    (finding,) = pickle.loads(pickle.dumps(raised.value)).findings
    assert (finding.rule, finding.group, finding.wave, finding.lane) == ("out-of-bounds", [1, 0, 0], 0, 43)
    assert saxpy(x, y[:299], count=300, check=False).findings == [finding]
    assert not y.any()
    with pytest.raises(gfxasm.UnsupportedError):
        gfxasm.run(kernel("s_rfe_b64 s[4:5]"), group_size=1, arguments=[None, 0])


def test_a_sanitizers_finding_comes_after_the_whole_run():
    data = np.arange(128, dtype=np.uint32)
    launch = {"group_size": 128, "arguments": [data], "sanitize": True}
    race, unset = gfxasm.run(EXAMPLES / "reverse.s", check=False, **launch).findings
    assert (race.rule, unset.rule, "other" in race.details, data[-1]) == ("lds-race", "uninitialised", True, 0)
    assert gfxasm.run(EXAMPLES / "reverse.s", allow=["lds-race", "uninitialised"], **launch).findings == []


def test_a_launch_file_runs_with_a_profile_and_a_trace(tmp_path):
    trace = gfxasm.Trace(tmp_path / "trace.txt", at=":30..:40", waves=[0], lanes=[1])
    report = gfxasm.run(SAXPY, launch=EXAMPLES / "saxpy.toml", profile=True, trace=trace)
    assert list(np.frombuffer(report.buffer(3), np.float32)) == [0.5, 12, 24, 36, 48, 50]
    assert len(report.details["profile"]["instructions"]) == len(gfxasm.decode(SAXPY))
    assert "v_fmac_f32" in trace.file.read_text()
    y = np.ones(4, np.float32)
    assert "stopped" in saxpy(y, y, trace=gfxasm.Trace(stop_at=".Ldone")).details
    assert list(y) == [1] * 4


def test_threads_share_an_open_file():
    rows = np.ones((8, 50_000), np.float32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: saxpy(row, row), rows))
    assert (rows == 3.5).all()


ENDLESS = "top: s_add_u32 s8, s8, 1\ns_branch top"
INTERRUPTED = """
import signal, sys, threading, gfxasm, numpy as np
signal.signal(signal.SIGINT, signal.default_int_handler)
source, launch, data = sys.argv[1], sys.argv[2], np.zeros(4, np.uint32)
threading.Timer(0.5, lambda: print("running", flush=True)).start()
try:
    {call}
except KeyboardInterrupt:
    print("stopped", data.any(), gfxasm.eval("s_mov_b32 s0, 7", "gfx942").registers["s0"])
"""


@pytest.mark.parametrize(
    "call",
    [
        "gfxasm.run(source, group_size=64, arguments=[data, None])",
        "gfxasm.run(source, groups=4, group_size=64, arguments=[data, None], jobs=2, sanitize=True)",
        "gfxasm.run(source, launch=launch)",
        "gfxasm.diff_run(source, source, launch)",
        "gfxasm.verify(source, launch=launch, llvm=[], max_steps=10**12)",
        f"gfxasm.eval({ENDLESS!r}, 'gfx942')",
    ],
)
def test_ctrl_c_stops_a_run(call, tmp_path):
    source = kernel(f"s_mov_b32 s8, 0\nv_mov_b32 v1, 1\nv_mov_b32 v2, 0\nglobal_store_dword v2, v1, s[4:5]\n{ENDLESS}")
    launch = tmp_path / "launch.toml"
    launch.write_text("groups = 1\ngroup_size = 1\nargument = [{type = 'u32', count = 1, expect = [1]}, {value = 0}]")
    words = [sys.executable, "-c", INTERRUPTED.format(call=call), source, launch]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == "stopped False 7\n"
        finally:
            child.kill()
