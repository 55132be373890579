//! A first kernel for a processor, with its launch: what `gfxasm new` writes.

use gfxasm_isa::{Feature, Target, Wave};
use gfxasm_object::descriptor::least_initial_sgprs;

/// The launch file, which is the same for every processor.
pub const LAUNCH: &str = include_str!("launch.toml");

const COMMENT_COLUMN: usize = 48;

/// The source of `y[i] = a * x[i] + y[i]` in the instructions of one processor.
pub fn kernel(target: Target) -> String {
    let has = |feature| target.processor().has(feature);
    let (group, group_place) = match has(Feature::Gfx12) {
        true => ("ttmp9", "ttmp9       the group's x; ttmp7 has y in its low half, and z in its high half"),
        false if least_initial_sgprs(target.processor(), target.wave()) > 0 => {
            ("s13", "s13 to s15  the group's x, y and z")
        }
        false => ("s2", "s2, s3, s4  the group's x, y and z"),
    };
    let item_place = match has(Feature::Gfx90a) || has(Feature::Gfx11) {
        true => "v0          the work-item's x, y and z in its group, in ten bits each",
        false => "v0, v1, v2  the work-item's x, y and z in its group",
    };
    let wave = match has(Feature::Wave32) && target.wave() == Wave::W64 {
        true => ".amdhsa_wavefront_size32 0\n",
        false => "",
    };
    let lines = [find_element(target, group), update_element(target)].join("\n");
    let code: String = lines.lines().map(laid_out).collect();
    format!(
        "\
; y[i] = a * x[i] + y[i] for each i below n, on {processor}.
;
;   gfxasm check kernel.s
;   gfxasm run kernel.s --launch launch.toml --sanitize
;   gfxasm asm kernel.s -o kernel.hsaco
;
; A wave has {lanes} lanes, and starts with:
;   s[0:1]      the address of the arguments; saxpy.n is the offset of n from there, in bytes
;   {group_place}
;   {item_place}
;   exec        a bit for each lane that has a work-item

.amdgcn_target \"amdgcn-amd-amdhsa--{target}\"

.kernel saxpy
.argument n, u32
.argument a, f32
.argument x, buffer, f32
.argument y, buffer, f32
.group_size 64
{wave}
{code}.Ldone:
    s_endpgm
.end_kernel
",
        processor = target.processor(),
        lanes = target.wave().lanes(),
    )
}

fn laid_out(line: &str) -> String {
    match line.split_once(" ; ") {
        Some((code, comment)) => format!("    {code:0$} ; {comment}\n", COMMENT_COLUMN - 5),
        None if line.is_empty() => "\n".to_owned(),
        None => format!("    {line}\n"),
    }
}

/// Loads the arguments, puts i in v0, and turns off the lanes past the end.
fn find_element(target: Target, group: &str) -> String {
    let has = |feature| target.processor().has(feature);
    let [load_2, load_4] = if has(Feature::Gfx11) { ["b64", "b128"] } else { ["dwordx2", "dwordx4"] };
    let (unit, remark) = if has(Feature::Gfx8) { ("", "") } else { ("/4", "; this offset counts words") };
    let index = match has(Feature::Gfx9) {
        true => format!("v_lshl_add_u32 v0, {group}, 6, v0 ; i = 64 * group + work-item; y and z are 0 here"),
        false => format!("s_lshl_b32 s5, {group}, 6\nv_or_b32 v0, s5, v0 ; i = 64 * group + work-item"),
    };
    let wait = if has(Feature::Gfx12) { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    let (vcc, mask) = match target.wave() {
        Wave::W32 => ("vcc_lo", "s_and_b32 exec_lo, exec_lo, vcc_lo"),
        Wave::W64 => ("vcc", "s_and_b64 exec, exec, vcc"),
    };
    format!(
        "s_load_{load_2} s[6:7], s[0:1], saxpy.n{unit} ; n and a{remark}\n\
         s_load_{load_4} s[8:11], s[0:1], saxpy.x{unit} ; x and y\n\
         {index}\n\
         {wait} ; the arguments have arrived\n\
         v_cmp_gt_u32 {vcc}, s6, v0\n\
         {mask} ; only the lanes with i < n go on\n\
         s_cbranch_execz .Ldone\n"
    )
}

fn update_element(target: Target) -> String {
    let has = |feature| target.processor().has(feature);
    let word = if has(Feature::Gfx11) { "b32" } else { "dword" };
    let wait = if has(Feature::Gfx12) { "s_wait_loadcnt 0" } else { "s_waitcnt vmcnt(0)" };
    let add = if has(Feature::Gfx8) { "v_add_u32" } else { "v_add_i32" };
    let pointer = |name: &str, to: u32, from: u32| {
        let (high, from_high) = (to + 1, from + 1);
        format!(
            "v_mov_b32 v{high}, s{from_high}\n{add} v{to}, vcc, s{from}, v0\n\
             v_addc_u32 v{high}, vcc, 0, v{high}, vcc ; the address of {name}[i]\n"
        )
    };
    let (addresses, [load_x, load_y, store]) = if has(Feature::Gfx9) {
        let access = |name, operands| format!("global_{name}_{word} {operands}");
        (
            String::new(),
            [access("load", "v1, v0, s[8:9]"), access("load", "v2, v0, s[10:11]"), access("store", "v0, v2, s[10:11]")],
        )
    } else if has(Feature::Gfx7) {
        let accesses = ["flat_load_dword v1, v[4:5]", "flat_load_dword v2, v[6:7]", "flat_store_dword v[6:7], v2"];
        (pointer("x", 4, 8) + &pointer("y", 6, 10), accesses.map(str::to_owned))
    } else {
        let descriptor = "s_mov_b64 s[12:13], 0 ; a buffer descriptor that spans all memory\n\
                          s_mov_b32 s14, 0\ns_mov_b32 s15, 0x100f000\n";
        let accesses = ["load_dword v1, v[4:5]", "load_dword v2, v[6:7]", "store_dword v2, v[6:7]"];
        let accesses = accesses.map(|access| format!("buffer_{access}, s[12:15], 0 addr64"));
        (pointer("x", 4, 8) + &pointer("y", 6, 10) + descriptor, accesses)
    };
    format!(
        "v_lshlrev_b32 v0, 2, v0 ; the offset in bytes, so n is at most 2^30\n\
         {addresses}{load_x}\n{load_y}\n\
         {wait} ; x[i] and y[i] have arrived\n\
         v_fma_f32 v2, s7, v1, v2\n{store}\n"
    )
}
