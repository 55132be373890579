//! An edit of lifted source is refused, or gives what the same edit of the original gives.

use fastrand::Rng;
use gfxasm::{Emit, Options, Source};
use gfxasm_analysis::lift;
use gfxasm_code::Program;
use gfxasm_object::CodeObject;

const TARGET: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n.text\n";

fn build(source: &str, emit: Emit) -> Result<Vec<u8>, String> {
    let built = gfxasm::build(&Source::new("k.s", source.as_bytes().to_vec()), &Options::strict(None), emit);
    built.map(|built| built.bytes).map_err(|error| error.to_string())
}

fn lifted(source: &str, emit: Emit) -> String {
    let file = build(source, emit).unwrap_or_else(|error| panic!("{error}\n{source}"));
    let program = Program::new(CodeObject::parse(&file).unwrap(), None, None).unwrap();
    String::from_utf8(lift::exact(&program).unwrap_or_else(|error| panic!("{error}\n{source}")).source).unwrap()
}

/// The code, the data, and where each relocation leads.
fn meaning(file: &[u8]) -> Vec<String> {
    let object = CodeObject::parse(file).unwrap();
    let mut all = Vec::new();
    for section in [".text", ".rodata", ".data"].iter().filter_map(|name| object.section_named(name.as_bytes())) {
        all.push(format!("{:x?}", section.data));
        for (entry, symbol) in object.relocations_of(section).unwrap() {
            let symbol =
                symbol.map(|it| (it.name.escape_ascii().to_string(), object.place(it).map(|home| home.0.name)));
            all.push(format!("{} {} {symbol:?} {:?}", entry.offset, entry.kind, entry.addend));
        }
    }
    all
}

/// Whether the edit is taken. Its result must then be right.
#[track_caller]
fn is_taken(source: &str, emit: Emit, edit: impl Fn(&str) -> String) -> bool {
    let (wanted, edited) = (build(&edit(source), emit).unwrap(), edit(&lifted(source, emit)));
    build(&edited, emit).inspect(|got| assert_eq!(meaning(got), meaning(&wanted), "{source}\n{edited}")).is_ok()
}

/// Adds a line after the instruction that loads this number.
fn after(number: usize) -> impl Fn(&str) -> String {
    move |source| source.replace(&format!("v9, {number}\n"), &format!("v9, {number}\ns_sleep 1\n"))
}

fn function(name: &str, code: &str) -> String {
    format!(
        ".text\n.globl {name}\n.protected {name}\n.type {name},@function\n{name}:\n{}\n.size {name}, .-{name}\n",
        code.replace(';', "\n")
    )
}

/// Leaves the address of a label in s[0:1].
fn address(label: &str) -> String {
    format!("s_getpc_b64 s[0:1];1:;s_add_u32 s0, s0, {label}@rel32@lo+4;s_addc_u32 s1, s1, {label}@rel32@hi+12")
}

const PC: &str = "s_getpc_b64 s[0:1];1:";
const PLUS_PAIR: &str = "s_add_u32 s0, s0, s2;s_addc_u32 s1, s1, s3";
const JUMP: &str = "s_setpc_b64 s[0:1]";
const PLUS_S2: &str = "s_add_u32 s0, s0, s2;s_addc_u32 s1, s1, 0";

/// Code that reaches the blocks `.La{n}` and `.Lb{n}`, the data that it needs, and whether it is sure to be understood.
fn way(kind: usize, n: usize) -> (String, String, bool) {
    let (a, b, table) = (format!(".La{n}"), format!(".Lb{n}"), format!(".Ltable{n}"));
    let (to_a, to_b, to_table) = (address(&a), address(&b), address(&table));
    let (load, stride) = ("s_load_dword s2, s[0:1], s4", format!("s_mul_i32 s2, s4, lit({b}-{a})"));
    let offsets = format!("{table}: .long {a}-{table}, {b}-{table}");
    let sum = |label: &str| format!("s_add_u32 s0, s0, {label}-1b;s_addc_u32 s1, s1, 0");
    let understood = |code: String| (code, String::new(), true);
    let hidden = |code: String| (code, String::new(), false);
    match kind {
        0 => understood(format!("s_cbranch_scc0 {a};s_branch {b}")),
        1 => understood(format!("{to_b};{JUMP}")),
        2 => understood(format!("s_getpc_b64 s[0:1];1:;s_cbranch_scc0 2f;{};{JUMP};2:;{};{JUMP}", sum(&a), sum(&b))),
        3 => understood(format!("s_mov_b32 s2, {b}-1f;s_getpc_b64 s[0:1];1:;{PLUS_S2};{JUMP}")),
        4 => understood(format!("s_getpc_b64 s[6:7];1:;s_mov_b64 s[0:1], s[6:7];{};{JUMP}", sum(&b))),
        5 => understood(format!("{to_a};s_cbranch_scc0 2f;{to_b};2:;{JUMP}")),
        6 => understood(format!("{to_b};v_writelane_b32 v1, s0, 3;s_mov_b32 s0, 0;v_readlane_b32 s0, v1, 3;{JUMP}")),
        7 => understood(format!("s_call_b64 s[8:9], 2f;s_branch {b};2:;v_mov_b32 v9, 63;s_setpc_b64 s[8:9]")),
        8 => understood(format!("{};s_lshr_b64 s[2:3], s[0:1], 32;s_swappc_b64 s[30:31], s[0:1]", address("leaf"))),
        9 => (
            format!("{to_table};s_load_dwordx2 s[0:1], s[0:1], s4;{JUMP}"),
            format!(".data;{table}: .quad {a}, {b}"),
            true,
        ),
        10 => (String::new(), format!(".data;.quad f{n}+({b}-.Lf{n})"), true),
        11 => {
            understood(format!("{PC};s_mov_b32 s2, {a}-1b;s_cbranch_scc0 2f;s_mov_b32 s2, {b}-1b;2:;{PLUS_S2};{JUMP}"))
        }
        12 => understood(format!("{PC};s_mov_b32 s2, {a}-1b;s_cselect_b32 s2, s2, {b}-1b;{PLUS_S2};{JUMP}")),
        13 => understood(format!(
            "{PC};s_cbranch_scc0 2f;s_add_u32 s0, s0, {a}-1b;s_branch 3f;2:;s_add_u32 s0, s0, {b}-1b;3:;\
             s_addc_u32 s1, s1, 0;{JUMP}"
        )),
        14 => understood(format!("{PC};s_mov_b32 s2, {b}-1b-8;s_addk_i32 s2, 12;s_sub_i32 s2, s2, 4;{PLUS_S2};{JUMP}")),
        15 => understood(format!("{PC};s_mov_b32 s2, {b}-1b;s_ashr_i32 s3, s2, 31;{PLUS_PAIR};{JUMP}")),
        16 => understood(format!("{PC};s_mov_b64 s[2:3], {b}-1b;{PLUS_PAIR};{JUMP}")),
        17 => understood(format!("{PC};s_add_u32 s0, s0, s4;s_addc_u32 s1, s1, 0;s_atc_probe 0, s[0:1], 64")),
        18 => understood(format!("{PC};global_load_dword v2, v0, s[0:1]")),
        19 => {
            understood(format!("{PC};s_mov_b32 s5, s1;s_load_dword s6, s[4:5], 0;s_cbranch_scc0 {a};s_mov_b32 s0, 1"))
        }
        20 => hidden(format!("{PC};global_load_dword v2, v0, s[0:1];global_store_dword v0, v2, s[4:5]")),
        21 => hidden(format!("{PC};{PLUS_S2};s_atc_probe 0, s[0:1], 64;s_cbranch_scc0 {a};{JUMP}")),
        22 => hidden(format!("{PC};s_mov_b32 s2, {b}-1b;s_cselect_b32 s2, s2, s4;{PLUS_S2};{JUMP}")),
        23 => hidden(format!("{PC};s_mov_b32 s2, {a}-1b;s_add_i32 s2, s2, {b}-{a};{PLUS_S2};{JUMP}")),
        24 => hidden(format!("{PC};s_mov_b32 s2, {a}-1b;2:;s_add_i32 s2, s2, 4;s_cbranch_vccz 2b;{PLUS_S2};{JUMP}")),
        25 => hidden(format!("{PC};s_mov_b32 s2, {b}-1b;s_ashr_i32 s3, s4, 31;{PLUS_PAIR};{JUMP}")),
        26 => hidden(format!("{to_table};{load};{PLUS_S2};{JUMP};{offsets}")),
        27 => (format!("{to_table};{load};{PLUS_S2};{JUMP}"), format!(".rodata;{offsets}"), false),
        28 => hidden(format!("{to_a};{stride};{PLUS_S2};{JUMP}")),
        29 => {
            hidden(format!("{to_a};v_mov_b32 v1, s0;v_add_u32 v1, lit({b}-{a}), v1;v_readfirstlane_b32 s0, v1;{JUMP}"))
        }
        30 => hidden(format!("s_call_b64 s[0:1], 1f;1:;{};{JUMP}", sum(&b))),
        31 => hidden(format!("s_call_b64 s[0:1], reader;1:;s_branch {a};.long {b}-1b")),
        32 => hidden(format!("s_getpc_b64 s[4:5];1:;s_store_dwordx2 s[4:5], s[6:7], 0;s_mov_b32 s4, {b}-1b")),
        33 => hidden(format!("s_getpc_b64 s[4:5];1:;s_mov_b32 s6, {b}-1b;s_call_b64 s[30:31], leaf")),
        34 => hidden(format!("s_getpc_b64 s[0:1];1:;s_load_dword s2, s[0:1], 16;s_mov_b32 s0, 0;s_branch {a};.long 7")),
        _ => (
            format!("{to_table};s_load_dwordx2 s[0:1], s[0:1], 0;{stride};{PLUS_S2};{JUMP}"),
            format!(".data;{table}: .quad {a}"),
            false,
        ),
    }
}
const WAYS: usize = 36;
/// The ways before this one are understood.
const FIRST_HIDDEN: usize = 20;

/// A function for each way, with five numbered instructions in each, and whether all of it is sure to be understood.
fn program(kinds: &[usize]) -> (String, bool) {
    let (mut source, mut is_understood) = (TARGET.to_owned(), true);
    for (n, &kind) in kinds.iter().enumerate() {
        let ((code, data, understood), [v, w, x, y, z]) =
            (way(kind, n), [0, 1, 2, 3, 4].map(|index| format!("v_mov_b32 v9, {}", 5 * n + index)));
        source += &function(
            &format!("f{n}"),
            &format!(".Lf{n}:;{v};{code};{w};.La{n}:;{x};{y};s_endpgm;.Lb{n}:;{z};s_endpgm"),
        );
        source += &format!("{}\n", data.replace(';', "\n"));
        is_understood &= understood;
    }
    source += &function("leaf", "s_setpc_b64 s[30:31]");
    (source + &function("reader", "s_load_dword s2, s[0:1], 4;s_setpc_b64 s[0:1]"), is_understood)
}

#[test]
fn each_way_to_an_address_is_followed_or_pinned() {
    for kind in 0..WAYS {
        let (source, is_understood) = program(&[kind]);
        for emit in [Emit::Hsaco, Emit::Object] {
            assert_eq!(is_taken(&source, emit, after(2)), is_understood, "way {kind}:\n{}", lifted(&source, emit));
            assert!(is_taken(&source, emit, |text| text.replace("v9, 2\n", "v9, 60\n")), "way {kind}");
        }
    }
}

#[test]
fn edits_of_generated_programs_are_right_or_refused() {
    let mut random = Rng::with_seed(7);
    for _ in 0..150 {
        let choice = if random.bool() { FIRST_HIDDEN } else { WAYS };
        let kinds: Vec<_> = (0..random.usize(1..5)).map(|_| random.usize(..choice)).collect();
        let (source, is_understood) = program(&kinds);
        let [grown, shrunk] = [(); 2].map(|()| random.usize(..5 * kinds.len()));
        let (grows, shrinks) = [(true, false), (false, true), (true, true)][random.usize(..3)];
        let edit = |text: &str| {
            let text = if grows { after(grown)(text) } else { text.to_owned() };
            let is_kept = |line: &&str| !(shrinks && line.ends_with(&format!("v9, {shrunk}")));
            text.lines().filter(is_kept).map(|line| format!("{line}\n")).collect()
        };
        let emit = if random.bool() { Emit::Hsaco } else { Emit::Object };
        assert!(is_taken(&source, emit, edit) || !is_understood, "{kinds:?}\n{}", edit(&lifted(&source, emit)));
    }
}

#[test]
fn sums_of_64_bits_and_prefetches_let_code_move() {
    let (add, jump, prefetch) =
        ("s_add_nc_u64 s[0:1], s[0:1],", "s_set_pc_i64 s[0:1]", "s_prefetch_inst s[0:1], 0, null, 7");
    for (code, is_understood) in [
        (format!("s_mov_b32 s2, .Lb-1b;s_mov_b32 s3, 0;{add} s[2:3];{jump}"), true),
        (format!("s_mov_b64 s[2:3], lit64(.Lb-1b);{add} s[2:3];{jump}"), true),
        (format!("s_mov_b32 s2, .Lb-1b;{add} s[2:3];{jump}"), false),
        (format!("{add} .Lb-1b;{prefetch}"), true),
        (format!("{add} 32;{prefetch}"), true),
        (format!("{add} 0x100000;{prefetch}"), true),
        (format!("2:;{prefetch};{add} 0x1000;s_cmp_eq_u32 s8, 0;s_cbranch_scc0 2b"), true),
        (format!("{add} s[2:3];{prefetch};s_load_b32 s4, s[0:1], 0"), false),
    ] {
        let code = format!("s_get_pc_i64 s[0:1];1:;{code};v_mov_b32 v9, 0;v_nop;s_endpgm;.Lb:;s_endpgm");
        let source = TARGET.replace("gfx900", "gfx1250") + &function("f", &code);
        assert_eq!(is_taken(&source, Emit::Hsaco, after(0)), is_understood, "{code}");
    }
}

#[test]
fn a_mask_that_starts_from_a_stale_return_address_lets_code_move() {
    let call = "s_call_b64 s[30:31], .Lf; v_mov_b32 v9, 2";
    for (code, can_move) in [
        ("s_andn2_b64 s[4:5], s[30:31], exec; s_or_b64 s[30:31], s[4:5], vcc", true),
        ("s_andn2_b64 s[4:5], s[30:31], vcc", false),
        ("s_and_b64 s[4:5], s[30:31], exec; s_setpc_b64 s[4:5]", false),
    ] {
        let source = [
            TARGET.into(),
            function("k", &format!("{call}; {code}; s_endpgm")),
            function("f", ".Lf: s_setpc_b64 s[30:31]"),
        ]
        .concat();
        assert_eq!(is_taken(&source, Emit::Hsaco, after(2)), can_move, "{code}");
    }
}

#[test]
fn the_tables_of_a_relocatable_object_follow_the_code() {
    let code = function("f", "s_endpgm;.La:;v_mov_b32 v9, 0;v_nop;s_endpgm;.Lb:;v_mov_b32 v9, 1;v_nop;s_endpgm");
    for table in [
        ".long .La-t, .Lb-t",
        ".long .Lb-t, .La-t",
        ".long .Lb-., .La-.",
        ".quad .Lb-t, .La-t",
        ".long 2, .Lb-t, .La-t",
        ".long .La, .Lb",
    ] {
        for number in [0, 1] {
            assert!(is_taken(&format!("{TARGET}{code}.rodata\nt: {table}\n"), Emit::Object, after(number)), "{table}");
        }
    }
}

#[test]
fn a_callee_moves_above_its_caller_only_if_the_high_half_can_follow() {
    let callee_first = |text: &str| {
        let (start, end) = (text.find(".type g,").unwrap(), text.find(".size g, .-g\n").unwrap() + 13);
        let rest = format!("{}{}", &text[..start], &text[end..]);
        rest.replace(".globl f", &format!("{}.globl f", &text[start..end]))
    };
    for (high, can_follow) in [("0", false), ("g@rel32@hi+12", true)] {
        let caller = function(
            "f",
            &format!("s_getpc_b64 s[0:1];s_add_u32 s0, s0, g@rel32@lo+4;s_addc_u32 s1, s1, {high};{JUMP}"),
        );
        let source = format!("{TARGET}{caller}.type g,@function\ng:\ns_endpgm\n.size g, .-g\n");
        assert_eq!(is_taken(&source, Emit::Hsaco, callee_first), can_follow);
    }
}

#[test]
fn a_line_added_after_a_symbol_is_reached_by_its_callers_but_not_by_its_loop() {
    let caller = function("f", &format!("{};s_swappc_b64 s[30:31], s[0:1];{};s_endpgm", address("g"), address("t")));
    let callee = function("g", ".Lloop:;s_nop 1;s_cbranch_scc0 .Lloop;s_setpc_b64 s[30:31]");
    let source = format!("{TARGET}{caller}{callee}.rodata\nt:\n.long 1\n");
    assert!(is_taken(&source, Emit::Hsaco, |text| text.replace("\ng:\n", "\ng:\ns_sleep 1\n")));
    assert!(is_taken(&source, Emit::Hsaco, |text| text.replace("\nt:\n", "\nt:\n.long 2\n")));
}

#[test]
fn pinned_sections_are_not_linked_anew() {
    let source = lifted(&program(&[27]).0, Emit::Hsaco);
    assert!(build(&source, Emit::Object).unwrap_err().contains("the code is pinned"));
}

#[test]
fn source_of_layout_1_still_rebuilds_its_file() {
    let source = include_str!("layout-1/lifted.s");
    assert!(source.contains(".gfxasm_layout 1") && source.contains(".gfxasm_keep"));
    assert!(build(source, Emit::Hsaco).unwrap() == include_bytes!("layout-1/original.co"));
}

#[test]
fn source_that_another_release_lifted_keeps_that_releases_signature() {
    let source = lifted(&program(&[]).0, Emit::Hsaco);
    assert!(!source.contains(".gfxasm_layout"));
    let (own, other) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_VERSION").replace(|c: char| c != '.', "9"));
    let signed = |version: &str| format!("Linker: gfxasm {version}");
    let mut wanted = build(&source, Emit::Hsaco).unwrap();
    let at = wanted.windows(signed(own).len()).position(|text| text == signed(own).as_bytes()).unwrap();
    wanted[at..][..signed(own).len()].copy_from_slice(signed(&other).as_bytes());
    assert!(build(&source.replace(&signed(own), &signed(&other)), Emit::Hsaco).unwrap() == wanted);
}
