//! A C program that loads kernels which gfxasm has assembled.

use std::fs;

use crate::support::{Desk, Done, assert_has};

fn desk() -> Desk {
    let desk = Desk::new();
    desk.put("client.c", include_str!("client.c")).put("k.s", include_str!("add.s"));
    desk.ok("cc -std=gnu11 client.c -o client -ldl");
    desk.ok("gfxasm asm k.s --target gfx1100 -o k.hsaco");
    desk
}

fn client(desk: &Desk, flags: &str, arguments: &str) -> Done {
    desk.run(&format!("gfxasm hip {flags} -- ./client libamdhip64.so.6 {arguments}"))
}

#[test]
fn a_module_runs_from_an_object_or_a_bundle() {
    let desk = desk();
    desk.ok("gfxasm asm k.s --target gfx11-generic --code-object-version 6 -o family.hsaco");
    let bundle = "gfxasm bundler --type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx1100 --input=k.hsaco";
    desk.ok(&format!("{bundle} --output=plain"));
    desk.ok(&format!("{bundle} --output=packed --compress"));
    for file in ["k.hsaco", "family.hsaco", "plain", "packed"] {
        let done = client(&desk, "--target gfx1100", &format!("{file} add 3"));
        assert_eq!(done.out, "gfx1100/32 gfx1100/32\nload 0\nwait 0\n11 21 31 40\nlacking 801 801\n", "{file}");
        assert_eq!(
            (done.code, &*done.errors),
            (Some(0), "gfxasm: warning: the stand-in for HIP lacks hipMallocArray\n")
        );

        let done = client(&desk, "--target gfx90a:xnack-", &format!("{file} add 3"));
        assert_has(&done.out, &["gfx90a:xnack-/64 gfx90a:xnack-/64\nload 209"]);
        assert_has(&done.errors, &["has no code for gfx90a:xnack-; it has code for gfx11"]);

        let bytes = desk.bytes(file);
        desk.put("cut", &bytes[..bytes.len() - 9]);
        let done = client(&desk, "--target gfx1100", "cut add 3");
        assert!(done.code == Some(0) && done.out.contains("load 200"), "{file}: {}{}", done.out, done.errors);
    }
}

#[test]
fn a_bad_address_fails_a_program_that_ignores_it() {
    let desk = desk();
    let done = client(&desk, "--target gfx1100 --findings found.json", "k.hsaco add 5");
    assert!(done.code == Some(1) && done.out.contains("wait 700"), "{}", done.out);
    assert_has(
        &done.errors,
        &["add at 0x", "lane 4", "past the end of allocation 1", "[out-of-bounds]", "in launch 1, of add"],
    );
    assert_has(&desk.text("found.json"), &["\"findings\"", "\"kernel\": \"add\"", "\"launch\": 1"]);

    // With no command to tell, the library changes the exit code itself.
    let alone = "unset GFXASM_JOURNAL; ./client libamdhip64.so k.hsaco add 5; echo exit $?; \
                 unset GFXASM_TARGET; ./client libamdhip64.so k.hsaco add 1; echo exit $?";
    let done = Done::of(desk.command("gfxasm hip --target gfx1100 sh -c").arg(alone));
    assert_has(&done.out, &["lacking 801 801\nexit 1", "load 100", "exit 2"]);
    assert_has(&done.errors, &["[out-of-bounds]", "set GFXASM_TARGET"]);
}

#[test]
fn a_capture_runs_by_itself_and_its_name_chooses_no_path() {
    let desk = desk();
    let mut bytes = desk.bytes("k.hsaco");
    while let Some(at) =
        bytes.windows(4).position(|it| matches!(it, b"add\0" | b"add.") || it[1..] == *b"add" && it[0] == 0xa3)
    {
        let at = at + usize::from(bytes[at] == 0xa3);
        bytes[at..at + 3].copy_from_slice(b"../");
    }
    desk.put("odd.hsaco", bytes);
    for arguments in ["k.hsaco add 3", "k.hsaco add 5", "odd.hsaco ../ 1"] {
        client(&desk, "--target gfx1100 --capture saved", arguments);
    }
    client(&desk, "--target gfx1100 --capture saved --kernel other*", "k.hsaco add 3");
    let mut names: Vec<_> = fs::read_dir(desk.path("saved")).unwrap().map(|it| it.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["000001-___", "000001-add", "000001-add.2"]);

    let replay = |code: &str, name: &str| desk.run(&format!("gfxasm run {code} --launch saved/{name}/launch.toml"));
    assert_has(
        &replay("saved/000001-add/code.hsaco", "000001-add").out,
        &["all 16 elements are as expected", "0 findings"],
    );
    assert_eq!(replay("saved/000001-___/code.hsaco", "000001-___").code, Some(0));
    assert_has(&replay("saved/000001-add.2/code.hsaco", "000001-add.2").out, &["[out-of-bounds]"]);
    desk.change("k.s", "v1, 1", "v1, 2");
    assert_has(&replay("k.s --target gfx1100", "000001-add").out, &["[mismatch]"]);
}
