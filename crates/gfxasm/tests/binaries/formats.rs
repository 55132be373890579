//! What newer toolchains write: kpack archives, offload binaries, unknown processors, DWARF and PAL's notes.

use gfxasm_object::container::compressed::{Compression, Method};
use gfxasm_object::metadata::Document;

use crate::support::{Desk, assert_has};
use crate::{DEVICE, HOST, SCALE, build, bundling, desk};

fn words(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| (number as u64).to_le_bytes()).collect()
}

fn kpack(objects: &[Vec<u8>], is_compressed: bool) -> Vec<u8> {
    let (mut blob, mut entries, mut places) = (Vec::new(), String::new(), String::new());
    blob.extend((objects.len() as u32).to_le_bytes().iter().filter(|_| is_compressed));
    for (ordinal, object) in objects.iter().enumerate() {
        entries +=
            &format!("lib{ordinal}: {{gfx: {{type: hsaco, ordinal: {ordinal}, original_size: {}}}}},", object.len());
        places += &format!("{{offset: {}, size: {}}},", 64 + blob.len(), object.len());
        // A compressed bundle of version 1 is a header of 20 bytes and one frame.
        let frame = Compression::new(1, Method::Zstd).unwrap().compress(object, None).unwrap().split_off(20);
        blob.extend(if is_compressed {
            [&(frame.len() as u32).to_le_bytes()[..], &frame].concat()
        } else {
            object.clone()
        });
    }
    let scheme = match is_compressed {
        true => format!("zstd-per-kernel, zstd_offset: 64, zstd_size: {}", blob.len()),
        false => format!("none, blobs: [{places}]"),
    };
    let table = Document::parse(&format!("{{format_version: 1, toc: {{{entries}}}, compression_scheme: {scheme}}}"));
    let table = table.unwrap().value.to_message_pack();
    [&b"KPAK\x01\0\0\0"[..], &words(&[64 + blob.len(), 0, 0, 0, 0, 0, 0]), &blob, &table].concat()
}

#[test]
fn a_kpack_archive_is_read_and_rewritten() {
    let desk = desk();
    build(&desk, "longer", "gfx942", &format!("{SCALE}\n.rodata\n.fill 9000, 1, 7"));
    let [scale, other, longer] = ["scale.co", "other.co", "longer.co"].map(|name| desk.bytes(name));
    for is_compressed in [true, false] {
        let archive = kpack(&[scale.clone(), b"no code".to_vec(), other.clone()], is_compressed);
        assert_has(&desk.put("a.kpack", &archive).ok("gfxasm info a.kpack"), &["(gfx942)", "(gfx90a)"]);
        desk.ok("gfxasm lift a.kpack --target gfx90a -o lifted.s");
        desk.ok("gfxasm replace a.kpack longer.co -o b.kpack");
        desk.ok("gfxasm extract b.kpack -o out");
        assert_eq!([desk.bytes("out/000-gfx942.co"), desk.bytes("out/001-gfx90a.co")], [longer.clone(), other.clone()]);
        desk.put("cut.kpack", &archive[..archive.len() - 9]).fails("gfxasm info cut.kpack", 2, "truncated or damaged");
        for at in (0..80).chain(archive.len() - 250..archive.len()) {
            let mut damaged = archive.clone();
            damaged[at] ^= 0x91;
            gfxasm_object::container::packages(&damaged).flatten().for_each(|package| _ = package.objects().count());
        }
    }
}

#[test]
fn an_offload_binary_of_version_2_has_sizes_for_its_strings() {
    let (desk, names) = (desk(), b"\0triple\0amdgcn-amd-amdhsaarch\0gfx942XXXX");
    let image = desk.bytes("scale.co");
    let fields = words(&[160 + image.len(), 32, 1, 4 << 16 | 1, 72, 2, 160, image.len(), 121, 128, 17, 145, 150, 6]);
    desk.put("offload", [&b"\x10\xff\x10\xad\x02\0\0\0"[..], &fields, names, &image].concat());
    let described =
        "kind            elf\narch            gfx942\ntriple          amdgcn-amd-amdhsa\nproducer        hip\n";
    assert_has(&desk.ok("gfxasm objdump --offloading offload"), &[described]);
}

#[test]
fn bundles_are_read_from_sections_and_under_newer_ids() {
    let desk = desk();
    let section = |id: &str, data: &str| format!(".section \"__CLANG_OFFLOAD_BUNDLE__{id}\",\"e\"\n{data}\n");
    let sections =
        section("hip-amdgpu9.42-amd-amdhsa--", ".ascii \"device\"") + &section(&format!("{HOST}-"), ".byte 0");
    desk.put("rdc.s", sections + ".data\n.ascii \"host\"").ok("gfxasm asm rdc.s --target gfx942 --emit obj -o rdc.o");
    assert_eq!(
        desk.ok("gfxasm bundler --type=o --list --input=rdc.o"),
        format!("hip-amdgpu9.42-amd-amdhsa--\n{HOST}-\n")
    );
    desk.ok(&format!(
        "gfxasm bundler --type=o --unbundle --input=rdc.o --targets={HOST},{DEVICE}-gfx942 --outputs=h.o,d.o"
    ));
    assert_eq!((desk.text("d.o"), crate::section(&desk.bytes("h.o"), ".data")), ("device".into(), b"host".into()));
    assert_eq!(desk.ok("gfxasm bundler --type=o --list --input=h.o"), "");

    desk.ok(&format!("gfxasm bundler {}", bundling("b")));
    assert_eq!(desk.ok("gfxasm objdump --offloading --arch-name=gfx90a b").lines().count(), 1);
    assert_eq!(desk.bytes(&format!("b.0.{DEVICE}-gfx90a")), desk.bytes("other.co"));
    desk.ok(&format!("gfxasm bundler {}", bundling("b").replace("gfx90a", "/../x")));
    desk.fails("gfxasm objdump --offloading b", 1, "cannot name a file");
}

#[test]
fn an_object_for_an_unknown_processor_is_listed_extracted_and_replaced() {
    let desk = desk();
    desk.put("k.s", ".kernel k\n.argument n, u32\n.lds 96\ns_nop 0\ns_endpgm\n.end_kernel\n");
    for (name, machine, nop) in
        [("other.co", 0x50, "s_nop 0"), ("new.co", 0x50, "s_nop 1"), ("third.co", 0x63, "s_nop 2")]
    {
        build(&desk, "made", "gfx1201", &desk.text("k.s").replace("s_nop 0", nop));
        let mut bytes = desk.bytes("made.co");
        bytes[0x30] = machine;
        desk.put(name, bytes);
    }
    desk.ok(&format!("gfxasm bundler {}", bundling("b").replace("gfx90a", "gfx1310")));
    let listed = desk.fails("gfxasm info b", 0, "its ELF number is 0x50");
    assert_has(&listed.out, &["(gfx942)", "(unknown)", "\nk\n", "96 bytes", "u32  n"]);
    assert_has(&desk.ok("gfxasm info other.co --json"), &["\"elf_machine\":80", "\"lds_bytes\":96"]);
    desk.fails("gfxasm replace b third.co -o c", 2, "cannot replace");
    desk.fails("gfxasm replace b new.co -o c", 0, "`check` cannot look at it");
    desk.ok("gfxasm extract c -o out");
    assert_eq!(desk.bytes("out/001-unknown.co"), desk.bytes("new.co"));
}

#[test]
fn line_tables_are_read_with_no_units_and_with_a_relative_folder() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("src")).unwrap();
    desk.put("src/a.cl", "\tfirst\r\n");
    desk.put("a.s", ".file 0 \"src\" \"a.cl\"\n.file 1 \"inc\" \"c.h\"\n.type f,@function\nf:\n.loc 0 1\ns_nop 0\n.loc 1 7\ns_nop 1");
    desk.put("b.s", ".file 1 \"b.cl\"\n.loc 1 2\ns_endpgm").ok("gfxasm asm a.s b.s --target gfx900 -o k.co");
    assert_has(
        &desk.ok("gfxasm disasm --source k.co"),
        &["// src/a.cl:1: first\n", "// src/inc/c.h:7\n", "// b.cl:2\n"],
    );
    let listed = desk.fails("gfxasm objdump -S -l k.co", 0, "failed to find source b.cl");
    assert_has(&listed.out, &["<f>:\n; f():\n; src/a.cl:1\n; \tfirst\n\ts_nop 0", "; b.cl:2\n\ts_endpgm"]);
}

#[test]
fn a_binary_value_of_pal_and_a_section_name_outside_ascii_are_lifted() {
    let desk = Desk::new();
    let note = ".amdgpu_pal_metadata\namdpal.pipelines:\n  - .api_create_info: !hex 01fe\n.end_amdgpu_pal_metadata";
    desk.put(
        "k.s",
        format!(".amdgcn_target \"amdgcn-amd-amdpal--gfx1100\"\n.section \".text.größe\",\"ax\"\ns_endpgm\n{note}"),
    );
    desk.ok("gfxasm asm k.s --emit obj -o k.o");
    desk.ok("gfxasm check k.o");
    assert_has(&desk.ok("gfxasm lift k.o -o -"), &[".text.größe", "!hex '01fe'"]);
    assert!(!desk.ok("gfxasm lift k.o --portable -o -").contains("!hex"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn source_lines_and_offloading_are_printed_as_llvm_prints_them() {
    let desk = Desk::new();
    desk.put("a.cl", "float f(float a) { return a * 3; }\nkernel void k(global float *x) {\n\tx[0] = f(x[1]);\n}\n");
    desk.ok("clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2 -g a.cl -o a.co");
    let launch = "struct dim3 { unsigned x, y, z; };\nextern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);";
    desk.put("k.hip", format!("{launch}\n__attribute__((global)) void k(int *p) {{ *p = 1; }}"));
    for (name, flags) in [
        ("old", "--no-offload-new-driver"),
        ("new", "--offload-new-driver -fgpu-rdc"),
        ("rdc", "--no-offload-new-driver -fgpu-rdc"),
    ] {
        desk.ok(&format!("clang-22 --offload-arch=gfx942 -nogpuinc -nogpulib {flags} -c k.hip -o {name}.o"));
    }
    for flags in ["-S a.co", "-l a.co", "-S -l a.co", "--offloading old.o", "--offloading new.o"] {
        assert_eq!(
            desk.ok(&format!("gfxasm objdump {flags}")),
            desk.ok(&format!("llvm-objdump-22 {flags}")),
            "{flags}"
        );
    }
    for (tool, name) in [("gfxasm bundler", "ours"), ("clang-offload-bundler-22", "theirs")] {
        desk.ok(&format!(
            "{tool} --type=o --unbundle --input=rdc.o --targets=hip-amdgcn-amd-amdhsa-unknown-gfx942 --output={name}"
        ));
    }
    assert_eq!(desk.bytes("ours"), desk.bytes("theirs"));
}
