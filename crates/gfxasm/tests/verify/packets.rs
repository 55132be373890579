//! Writing packets, and replaying them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Bench, TESTS, copy_folder};

/// With the packet of format version 1 in `packet`.
fn with_fixture() -> Bench {
    let bench = Bench::new();
    copy_folder(&Path::new(TESTS).join("packet-v1"), &bench.path("packet"));
    bench
}

fn index_of(bench: &Bench) -> Value {
    serde_json::from_str(&bench.read("packet/packet.json")).unwrap()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Edits the index and makes every hash fit again, as docs/packet.md describes them.
pub fn reseal(bench: &Bench, edit: impl FnOnce(&mut Value)) {
    let mut index = index_of(bench);
    edit(&mut index);
    for (name, hash) in index["files"].as_object_mut().unwrap() {
        *hash = sha256(fs::read(bench.path("packet").join(name)).unwrap()).into();
    }
    index["seal"] = "0".repeat(64).into();
    index["seal"] = sha256(format!("{index:#}")).into();
    bench.write("packet/packet.json", format!("{index:#}"));
}

#[test]
fn a_packet_of_format_version_1_replays_from_a_moved_read_only_copy() {
    let bench = with_fixture();
    assert_eq!(index_of(&bench)["format_version"], 1);
    let set_mode = |mode| fs::set_permissions(bench.path("packet"), fs::Permissions::from_mode(mode)).unwrap();
    set_mode(0o555);
    let ran = bench.run("replay packet --no-llvm");
    set_mode(0o755);
    ran.exits(0)
        .says("the recorded encodings were used")
        .says("Encoding qualified; hardware unavailable")
        .omits("no part of");
}

#[test]
fn a_change_to_any_file_fails_the_replay() {
    let bench = with_fixture();
    let index = index_of(&bench);
    for name in index["files"].as_object().unwrap().keys().map(String::as_str).chain(["packet.json"]) {
        let path = format!("packet/{name}");
        let original = fs::read(bench.path(&path)).unwrap();
        bench.write(&path, [&original[..], b" "].concat());
        bench.run("replay packet --no-llvm").exits(1).says(&format!("{name}: changed"));
        bench.write(&path, original);
    }
    fs::remove_file(bench.path("packet/oracle.s")).unwrap();
    bench.run("replay packet --no-llvm").exits(1).says("oracle.s: changed or missing");
}

#[test]
fn the_comparison_is_repeated_and_not_believed() {
    let bench = with_fixture();
    reseal(&bench, |_| {});
    bench.run("replay packet --no-llvm").exits(0);
    bench.edit("packet/llvm-1/oracle.encodings.txt", "[0x18,0x40,", "[0x19,0x40,");
    reseal(&bench, |_| {});
    bench.run("replay packet --no-llvm").exits(1).says("vdst is 0x18").says("do not give the result that it records");
}

/// Changes a file that the report names, and makes every hash and size fit again.
pub fn forge(bench: &Bench, name: &str, change: impl FnOnce(Vec<u8>) -> Vec<u8>) {
    fn correct(value: &mut Value, name: &str, bytes: &[u8]) {
        match value {
            Value::Object(file) if file.get("file").is_some_and(|file| file == name) => {
                (file["size"], file["sha256"]) = (bytes.len().into(), sha256(bytes).into());
            }
            Value::Object(members) => members.values_mut().for_each(|inner| correct(inner, name, bytes)),
            _ => {}
        }
    }
    let path = format!("packet/{name}");
    let bytes = change(fs::read(bench.path(&path)).unwrap());
    bench.write(&path, &bytes);
    reseal(bench, |index| correct(index, name, &bytes));
}

pub fn replacing(from: impl AsRef<[u8]>, to: impl AsRef<[u8]>) -> impl FnOnce(Vec<u8>) -> Vec<u8> {
    move |bytes| {
        let (from, to) = (from.as_ref(), to.as_ref());
        let at = bytes.windows(from.len()).position(|window| window == from).unwrap();
        [&bytes[..at], to, &bytes[at + from.len()..]].concat()
    }
}

#[test]
fn the_artifact_of_a_stored_packet_is_read_again() {
    // The processor, the ABI version, the descriptor's LDS size and its wave size, and an instruction.
    for (offset, bits) in [(0x30, 0x0f), (8, 7), (0x440, 0x10), (0x479, 4), (0x508, 1)] {
        let bench = with_fixture();
        forge(&bench, "artifact.hsaco", |mut bytes| (bytes[offset] ^= bits, bytes).1);
        bench.run("replay packet --no-llvm").exits(1).omits("Encoding qualified");
    }
    let bench = with_fixture();
    forge(&bench, "provenance/manifest.json", replacing("[32,", "[64,"));
    bench.run("replay packet --no-llvm").exits(1).says("Contradicted: workgroup size of wmma");
}

#[test]
fn each_kind_of_input_is_read_again() {
    let bench = Bench::with_kernel();
    bench.write("listing.txt", "s_nop 1 ; BF800001");
    let targets = "--targets=hipv4-amdgcn-amd-amdhsa--gfx1201";
    bench.run(&format!("bundler --type=o {targets} --input=wmma.hsaco --output=bundle")).exits(0);
    let (end, nop): (&[u8], &[u8]) = (b"\0\0\xb0\xbf", b"\0\0\x80\xbf");
    let changes: [(_, _, &[u8], &[u8]); 10] = [
        ("wmma.s", "artifact.s", b"offset:512", b"offset:256"),
        ("wmma.s", "artifact.s", b"--gfx1201", b"--gfx1200"),
        ("wmma.s", "artifact.s", b"kernarg_size 8", b"kernarg_size 4"),
        ("wmma.hsaco --mnemonic v_wmma*", "artifact.hsaco", b".vgpr_count\x20", b".vgpr_count\x21"),
        ("listing.txt --target gfx942", "artifact.txt", b"BF800001", b"BF800002"),
        ("listing.txt --target gfx942", "artifact.txt", b"s_nop 1", b"s_nop 2"),
        ("bundle", "artifact", end, nop),
        ("wmma.hsaco --expect wmma.expect.s", "expected.s", b"v[24:31]", b"v[32:39]"),
        // The selection now holds an instruction that was never compared.
        ("wmma.hsaco --mnemonic s_nop --mnemonic v_wmma*", "artifact.hsaco", end, nop),
        ("wmma.hsaco", "artifact.hsaco", b"\xc0\x10\0\0\0\0\0\0", b"\xc8\x10\0\0\0\0\0\0"),
    ];
    for (words, file, from, to) in changes {
        _ = fs::remove_dir_all(bench.path("packet"));
        bench.run(&format!("verify {words} --llvm ./fake --packet packet")).exits(0);
        bench.run("replay packet --no-llvm").exits(0).omits("Not confirmed");
        forge(&bench, file, replacing(from, to));
        let ran = bench.run("replay packet --no-llvm");
        assert_eq!(ran.code, 1, "{words}, {file}:\n{}", ran.text);
    }
}

#[test]
fn a_replay_opens_no_file_that_source_includes() {
    let bench = Bench::new();
    bench.write("outer.s", ".include \"instructions.s\"");
    bench.run("verify outer.s --target gfx942 --llvm ./fake --packet packet").exits(0);
    bench.run("replay packet --no-llvm").exits(0).says("which the packet does not hold: artifact.s.");
}

#[test]
fn a_private_folder_stays_private() {
    let bench = Bench::with_kernel();
    fs::create_dir(bench.path("packet")).unwrap();
    for mode in [0o700, 0o2750] {
        fs::set_permissions(bench.path("packet"), fs::Permissions::from_mode(mode)).unwrap();
        bench.run("verify wmma.hsaco --no-llvm --packet packet").exits(0);
        assert_eq!(fs::metadata(bench.path("packet")).unwrap().permissions().mode() & 0o7777, mode);
    }
}

#[test]
fn no_path_or_command_in_a_packet_is_followed() {
    let outside = |name: &str| {
        let bench = with_fixture();
        bench.write("outside", bench.read("packet/comparison.tsv"));
        symlink(bench.path("outside"), bench.path("packet/link")).unwrap();
        let name = name.replace("ROOT/", &bench.path("").display().to_string());
        reseal(&bench, |index| {
            (index["files"][&name], index["report"]["objects"][0]["comparison"]) = (json!(""), json!(name))
        });
        bench.run("replay packet --no-llvm").exits(1).says("changed or missing");
    };
    ["../outside", "ROOT/outside", "link"].into_iter().for_each(outside);

    let bench = with_fixture();
    bench.edit("packet/oracle.s", "s_endpgm", ".error \"the packet's own source was assembled\"");
    reseal(&bench, |index| {
        let marker = bench.path("was-run").display().to_string();
        index["report"]["objects"][0]["witnesses"][0]["answers"][0]["commands"] = json!([["touch", marker]]);
        index["report"]["provenance"]["compile_command"] = format!("touch {marker}").into();
    });
    bench.run("replay packet --llvm ./fake").exits(0).says("assembled the instructions again");
    assert!(!bench.path("was-run").exists());
    bench.edit("packet/comparison.tsv", "s_endpgm", ".incbin x");
    reseal(&bench, |_| {});
    bench.run("replay packet --llvm ./fake").exits(2).says("does not describe an instruction");
}

#[test]
fn what_is_no_packet_of_ours_is_refused() {
    let bench = with_fixture();
    bench.run("replay .").exits(2).says("not a packet");
    reseal(&bench, |index| index["format_version"] = 4.into());
    bench.run("replay packet").exits(2).says("format version 4 needs a later gfxasm");
}

#[test]
fn a_replay_gives_the_verdict_that_was_recorded() {
    let bench = Bench::new().with("FAULT", "change-a-byte");
    bench.write("listing", "v_mov_b32 v1, v2 ; 7E020303");
    for (words, code) in [
        ("instructions.s --target gfx942 --llvm ./fake", 1),
        ("instructions.s --target gfx942 --no-llvm", 0),
        ("instructions.s --target gfx950 --llvm ./fake", 3),
        ("listing --target gfx900 --no-llvm", 1),
    ] {
        let first = bench.run(&format!("verify {words} --packet packet --json")).exits(code);
        let again = bench.run("replay packet --no-llvm --json").exits(code);
        assert_eq!((&again.json["report"], &again.json["reproduced"]), (&first.json, &json!(true)), "{words}");
    }
}

#[test]
fn a_packet_is_written_whole_and_never_over_other_files() {
    let bench = Bench::with_kernel();
    let entries = || fs::read_dir(bench.path("")).unwrap().count();
    let before = entries();
    bench.run("verify wmma.hsaco --no-llvm --packet packet --kernel absent").exits(2);
    assert_eq!(entries(), before);

    fs::create_dir(bench.path("packet")).unwrap();
    bench.run("verify wmma.hsaco --no-llvm --packet packet --source wmma.s").exits(0);
    assert_eq!(bench.read("packet/provenance/source-1.s"), bench.read("wmma.s"));
    bench.run("verify wmma.hsaco --no-llvm --packet packet").exits(0);
    assert!(!bench.path("packet/provenance").exists());
    assert_eq!(bench.read("packet/comparison.tsv").lines().count(), 1 + 11);

    bench.run("verify packet/artifact.hsaco --no-llvm --packet packet").exits(2).says("would replace this input");
    fs::create_dir(bench.path("packet/plans")).unwrap();
    bench.run("verify wmma.hsaco --no-llvm --packet packet").exits(2).says("the folder holds plans/");
    fs::remove_dir(bench.path("packet/plans")).unwrap();
    bench.write("packet/notes", "mine");
    bench.run("verify wmma.hsaco --no-llvm --packet packet").exits(2).says("the folder holds notes");
    bench.run("verify wmma.hsaco --no-llvm --packet wmma.s").exits(2).says("a packet is a folder");
    assert_eq!((bench.read("packet/notes"), entries()), ("mine".into(), before + 1));
    bench.run("replay packet --no-llvm").exits(0).says("notes: no part of the packet");
}
