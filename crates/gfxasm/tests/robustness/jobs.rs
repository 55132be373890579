//! The output does not depend on the number of threads.

use crate::bundle_of;
use crate::support::{Desk, assert_has};

/// Functions that each have a loop, and a branch into the next.
fn functions(prefix: &str, count: usize, length: usize) -> String {
    let function = |number: usize| {
        let line = |line: usize| format!("v_add3_u32 v{}, v{}, s{}, 1\n", line % 7, line % 13, number % 100);
        let (name, body) = (format!("{prefix}{number}"), (0..length * (1 + number % 3)).map(line).collect::<String>());
        format!(
            ".globl {name}\n.type {name},@function\n{name}:\ns_nop 0\n1: {body}s_cbranch_scc0 1b\ns_cbranch_scc1 1f\n\
             s_endpgm\n.size {name}, .-{name}\n"
        )
    };
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n{}1: s_endpgm\n",
        (0..count).map(function).collect::<String>()
    )
}

#[track_caller]
fn same_with_any_jobs(desk: &Desk, line: &str) -> String {
    let [one, many] = [1, 5].map(|jobs| desk.run(&format!("gfxasm {line} --jobs {jobs}")));
    assert!((one.code, &one.out, &one.errors) == (many.code, &many.out, &many.errors), "{line}");
    one.out + &one.errors
}

#[test]
fn a_large_object_is_shared_by_function() {
    let desk = Desk::new();
    desk.put("large.s", functions("f", 70, 500)).ok("gfxasm asm large.s -o large.co");
    for command in ["objdump -d", "disasm", "disasm --json"] {
        assert_eq!(same_with_any_jobs(&desk, &format!("{command} large.co")).matches("s_cbranch_scc1 ").count(), 70);
    }
    desk.fails("gfxasm disasm large.co --jobs 0", 2, "--jobs");
    desk.fails("gfxasm objdump -d large.co --jobs 0", 1, "--jobs");
}

#[test]
fn a_container_is_shared_by_object_and_sources_by_file() {
    let desk = Desk::new();
    let names = ["a", "b", "c", "d"];
    let objects = names.map(|name| {
        desk.put(name, functions(name, 8, 100)).ok(&format!("gfxasm asm {name} -o out"));
        desk.bytes("out")
    });
    desk.put("bundle", bundle_of(&[&objects[0], &objects[1], &objects[2][..100], &objects[3]]));
    for command in ["disasm", "disasm --json", "size", "size --json"] {
        assert_has(&same_with_any_jobs(&desk, &format!("{command} bundle")), &["a7", "b7", "d7", "truncated"]);
    }
    assert_has(&same_with_any_jobs(&desk, "info bundle"), &["object 0", "object 1", "object 2"]);
    assert_has(&same_with_any_jobs(&desk, "check bundle"), &["truncated"]);
    assert_has(&same_with_any_jobs(&desk, "asm a b c d -o -"), &["ELF"]);
    names.iter().for_each(|name| desk.change(name, "s_nop 0", "s_nope"));
    assert_has(&same_with_any_jobs(&desk, "asm a b c d -o -"), &["a:5", "b:5", "c:5", "d:5"]);
}
