//! A device's memory across launches, and launches that are captured from it.

use std::sync::{Arc, Mutex};

use gfxasm_exec::{Capture, Grid, Launch, Memory, Module, Printer, Rule, Settings, Stream};

use crate::support::{kernel, run, words};

/// Follows the pointer in its buffer, and adds the variable `step` to the word there and to `total`.
fn follower() -> Vec<u8> {
    let body = "s_load_dwordx2 s[4:5], s[0:1], 0\ns_load_dwordx2 s[4:5], s[4:5], 0\n\
                s_getpc_b64 s[6:7]\ns_add_u32 s6, s6, step@rel32@lo+4\ns_addc_u32 s7, s7, step@rel32@hi+12\n\
                v_mov_b32 v0, 0\nglobal_load_dword v1, v0, s[6:7]\nglobal_atomic_add v0, v1, s[4:5]\n\
                global_atomic_add v0, v1, s[6:7] offset:4\ns_endpgm\n\
                .data\n.p2align 2\n.type step,@object\nstep: .long 1\n.size step, 4\n\
                .type total,@object\ntotal: .long 0\n.size total, 4";
    kernel("gfx942", body, "")
}

#[test]
fn allocations_never_overlap_however_many_come_and_go() {
    let (mut memory, mut random, mut live) = (Memory::default(), fastrand::Rng::with_seed(1), Vec::new());
    for round in 0..9000 {
        live.push(memory.allocate("", random.u64(1..100)).unwrap());
        if round < 5000 && round % 8 != 0 {
            let freed = memory.free(live.swap_remove(random.usize(..live.len())).address()).unwrap();
            assert!(memory.holding(freed.address()).is_none());
        }
    }
    live.sort_by_key(|allocation| allocation.address());
    assert!(live.windows(2).all(|pair| pair[0].address() + pair[0].size() + (1 << 20) <= pair[1].address()));
    for allocation in &live {
        assert!(Memory::is_device_address(allocation.address()));
        assert!(Arc::ptr_eq(memory.holding(allocation.address() + allocation.size() - 1).unwrap(), allocation));
        assert!(memory.holding(allocation.address() + allocation.size()).is_none());
    }
}

#[test]
fn padding_allows_loads_and_no_stores() {
    let rule = |access: &str, offset: u32| {
        let body = format!("s_load_dwordx2 s[4:5], s[0:1], 0\nv_mov_b32 v0, {offset}\n{access}, s[4:5]\ns_endpgm");
        let launch = "groups = [1]\ngroup_size = [1]\npadding = 256\n[[argument]]\ntype = 'u32'\ncount = 1";
        run(&kernel("gfx942", &body, ""), launch, &Settings::default()).unwrap().findings.first().map(|it| it.rule)
    };
    assert_eq!(rule("global_load_dword v1, v0", 256), None);
    assert_eq!(rule("global_load_dword v1, v0", 257), Some(Rule::OutOfBounds));
    assert_eq!(rule("global_store_dword v0, v0", 4), Some(Rule::OutOfBounds));
}

#[test]
fn the_sanitizers_notice_a_load_from_padding_and_go_on() {
    let body = "s_load_dwordx2 s[4:5], s[0:1], 0\nv_mov_b32 v0, 0\ns_waitcnt lgkmcnt(0)\n\
                global_load_dword v1, v0, s[4:5] offset:8\ns_waitcnt vmcnt(0)\nv_add_u32 v1, 7, v1\n\
                global_store_dword v0, v1, s[4:5]\ns_endpgm";
    let mut settings = Settings::default();
    settings.sanitizes = true;
    let launch = "groups = [1]\ngroup_size = [1]\npadding = 256\n[[argument]]\ntype = 'u32'\ncount = 1";
    let report = run(&kernel("gfx942", body, ""), launch, &settings).unwrap();
    assert_eq!((words(&report), report.findings.len(), report.findings[0].rule), (vec![7], 1, Rule::OutOfBounds));
    assert!(report.findings[0].message.contains("ends 8 bytes past the end"), "{:?}", report.findings);
}

#[test]
fn a_capture_has_what_pointers_lead_to_and_the_variables() {
    let (mut memory, folder) = (Memory::of_a_program(), tempfile::tempdir().unwrap());
    memory.allocate("unrelated", 64).unwrap();
    let module = Module::load(&follower(), &mut memory).unwrap();
    let (table, data) = (memory.allocate("table", 24).unwrap(), memory.allocate_on_host("data".into(), 8).unwrap());
    table.write(16, &(data.address() + 4).to_le_bytes());
    data.write(4, &[30]);
    let step = module.variables().into_iter().find(|variable| variable.name == "step").unwrap();
    memory.holding(step.address).unwrap().write(step.address - module.address(), &[7]);

    let (kernel, grid, arguments) = (module.kernel(None).unwrap(), Grid::new(&[1], &[1]), table.address() + 16);
    let capture = Capture::begin(folder.path(), (&module, &kernel), &memory, &grid, &arguments.to_le_bytes()).unwrap();
    assert_eq!(kernel.dispatch(&memory, &grid, &arguments.to_le_bytes(), &Settings::default()).unwrap().fault, None);
    capture.finish().unwrap();

    let (launch, read) = (folder.path().join("launch.toml"), |name| std::fs::read(folder.path().join(name)).unwrap());
    let launch = Launch::read(&launch).unwrap();
    let report = launch.run(&read("code.hsaco"), None, &Settings::default()).unwrap();
    assert_eq!(report.findings, []);
    let sizes: Vec<_> = report.arguments.iter().filter_map(|it| Some(it.expect.as_ref()?.elements)).collect();
    assert_eq!(sizes, [24, 8, 4, 4]);
    assert_eq!(read("buffer-2.after.bin"), [0, 0, 0, 0, 37, 0, 0, 0]);
    assert_eq!(read("variable-2.after.bin"), [7, 0, 0, 0]);

    std::fs::write(folder.path().join("variable-1.before.bin"), [8, 0, 0, 0]).unwrap();
    let findings = launch.run(&read("code.hsaco"), None, &Settings::default()).unwrap().findings;
    assert!(findings.len() == 2 && findings[0].message.starts_with("buffer 2: 1 of 8"), "{findings:?}");
}

#[test]
fn a_buffer_lies_where_the_launch_says_or_is_refused() {
    let launch = |rest: &str| {
        let text = format!(
            "groups = [1]\ngroup_size = [1]\ncode_address = 0x20000000000\n\
             [[argument]]\ntype = 'u64'\nvalues = [0, 0x5000]\naddress = 0x1000\noffset = 8\n[[buffer]]\ntype = 'u32'\n{rest}"
        );
        run(&follower(), &text, &Settings::default())
    };
    let report = launch("values = [4]\nexpect = [5]\naddress = 0x5000").unwrap();
    assert_eq!((&report.findings[..], words(&report)), (&[][..], vec![0, 0, 0x5000, 0]));
    for (rest, cause) in [
        ("count = 1", "buffer 1: it needs either `address` or `symbol`"),
        ("count = 1\naddress = 0x1008", "overlap"),
        ("count = 1\naddress = 0x8000000000", "overlap"),
        ("count = 1\naddress = 0x5004", "multiple of 8"),
        ("count = 1\nsymbol = 'absent'", "no variable 'absent'"),
        ("count = 2\nsymbol = 'step'", "the variable has 4"),
        ("value = 1\naddress = 0x5000", "one of the keys file, values, count"),
    ] {
        let error = launch(rest).unwrap_err().to_string();
        assert!(error.contains(cause), "{rest}\n{error}");
    }
}

/// Sends one packet for `service`, whose only lane prints its group's number. It waits for the answer.
fn caller(service: u32) -> Vec<u8> {
    let body = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 0\ns_load_dwordx4 s[8:11], s[4:5], 0\nv_mov_b32 v0, 0\nv_mov_b32 v3, 0\n\
         global_load_dword v2, v0, s[4:5] offset:24\nv_mul_u32_u24 v4, 24, v2\nv_lshlrev_b32 v5, 12, v2\n\
         v_mov_b32 v6, 0\nv_mov_b32 v7, 0\nv_mov_b32 v8, 1\nv_mov_b32 v9, 0\nglobal_store_dwordx4 v4, v[6:9], s[8:9]\n\
         v_mov_b32 v6, {service}\nv_mov_b32 v7, 1\nglobal_store_dwordx2 v4, v[6:7], s[8:9] offset:16\n\
         v_mov_b32 v6, 0x63\nv_mov_b32 v7, 0\nglobal_store_dwordx4 v5, v[6:9], s[10:11]\n\
         v_mov_b32 v6, 0x3e64253c\nv_mov_b32 v8, s2\nglobal_store_dwordx4 v5, v[6:9], s[10:11] offset:16\n\
         global_store_dwordx2 v0, v[2:3], s[4:5] offset:32\n\
         wait: s_sleep 1\nglobal_load_dword v1, v4, s[8:9] offset:20\nv_cmp_ne_u32 vcc, 0, v1\ns_cbranch_vccnz wait\ns_endpgm\n\
         .amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n- {{.name: k, .symbol: k.kd, .kernarg_segment_size: 32, \
         .kernarg_segment_align: 8, .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, \
         .sgpr_count: 16, .vgpr_count: 16, .max_flat_workgroup_size: 64, \
         .args: [{{.offset: 0, .size: 8, .value_kind: hidden_hostcall_buffer}}]}}\n.end_amdgpu_metadata"
    );
    kernel("gfx942", &body, "")
}

#[test]
fn the_host_answers_printf_and_names_any_other_service() {
    let (printed, mut settings) = (Arc::new(Mutex::new(Vec::new())), Settings::default());
    let shared = printed.clone();
    settings.printer = Printer::new(move |stream, text| shared.lock().unwrap().push((stream, text.to_vec())));
    let launch = "groups = [2]\ngroup_size = [1]";
    assert_eq!(run(&caller(2), launch, &settings).unwrap().findings, []);
    assert_eq!(*printed.lock().unwrap(), [(Stream::Error, b"<0>".to_vec()), (Stream::Error, b"<1>".to_vec())]);
    let findings = run(&caller(3), launch, &settings).unwrap().findings;
    assert!(findings[0].rule == Rule::Unsupported && findings[0].message.contains("service 3"), "{findings:?}");
}

/// clang copies the text of a failed `assert` to the stack so.
#[test]
fn a_word_of_scratch_at_any_byte_stays_in_its_lane() {
    let body = "s_load_dwordx2 s[8:9], s[4:5], 0\nv_mov_b32 v1, 0\nv_or_b32 v2, 0x44332210, v0\n\
                buffer_store_dword v1, off, s[0:3], 0\nbuffer_store_dword v1, off, s[0:3], 0 offset:4\n\
                buffer_store_dword v2, off, s[0:3], 0 offset:3\nbuffer_load_dwordx2 v[4:5], off, s[0:3], 0\n\
                buffer_load_dword v6, off, s[0:3], 0 offset:2\nv_mul_u32_u24 v0, 12, v0\n\
                global_store_dwordx3 v0, v[4:6], s[8:9]\ns_endpgm";
    let scratch = ".amdhsa_private_segment_fixed_size 8\n.amdhsa_user_sgpr_private_segment_buffer 1";
    let launch = "groups = [1]\ngroup_size = [2]\n[[argument]]\ntype = 'u32'\ncount = 6";
    for processor in ["gfx900", "gfx1030"] {
        let report = run(&kernel(processor, body, scratch), launch, &Settings::default()).unwrap();
        assert_eq!(words(&report), [0x1000_0000, 0x44_3322, 0x3322_1000, 0x1100_0000, 0x44_3322, 0x3322_1100]);
    }
}
