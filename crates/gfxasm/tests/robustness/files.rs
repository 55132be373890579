//! No output takes the place of a file that is still needed, and no reader or writer changes a verdict by leaving.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::support::{Desk, Done};
use crate::{SAXPY, bundle_of, desk};

const MC: &str = "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942";

#[test]
fn no_output_replaces_an_input() {
    let desk = desk();
    let object = desk.bytes("saxpy.co");
    desk.ok("gfxasm asm saxpy.s --emit obj -o saxpy.o");
    symlink("saxpy.s", desk.path("link")).unwrap();
    desk.put("000-gfx942.co", bundle_of(&[&object])).put("flags", "-shared saxpy.o");
    desk.put("outer.s", ".include \"saxpy.s\"\n.incbin \"outer.bin\"\n").put("outer.bin", "data");
    let names = ["saxpy.s", "saxpy.co", "saxpy.o", "000-gfx942.co", "flags", "outer.bin"];
    let before = names.map(|name| desk.bytes(name));
    let entry = "--type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx942";
    for (code, line) in [
        (2, "asm saxpy.s -o ./saxpy.s"),
        (2, "asm saxpy.s -o link"),
        (2, "asm - -o saxpy.s"),
        (2, "asm /dev/stdin -o saxpy.s"),
        (2, "asm - -o /dev/stdin"),
        (2, "asm outer.s -o saxpy.s"),
        (2, "asm outer.s --emit bin"),
        (2, "lift saxpy.co -o saxpy.co"),
        (2, "lift outer.s -o saxpy.s"),
        (2, "graph - -o saxpy.s"),
        (2, "extract 000-gfx942.co -o ."),
        (2, "replace 000-gfx942.co saxpy.co -o saxpy.co"),
        (1, &format!("{MC} -o saxpy.s")),
        (1, &format!("{MC} outer.s -o saxpy.s")),
        (1, &format!("{MC} -filetype=obj outer.s -o outer.bin")),
        (1, "cc -mcpu=gfx942 -c outer.s -o saxpy.s"),
        (1, "ld -shared saxpy.o -o saxpy.o"),
        (1, "ld @flags -o flags"),
        (1, "objcopy -O binary saxpy.co"),
        (1, "objcopy --dump-section=.text=saxpy.co saxpy.co"),
        (1, &format!("bundler {entry} --input=saxpy.co --output=saxpy.co")),
        (1, &format!("bundler {entry} --unbundle --input=000-gfx942.co --output=000-gfx942.co")),
    ] {
        let done = Done::of(desk.command(&format!("gfxasm {line}")).stdin(File::open(desk.path("saxpy.s")).unwrap()));
        assert!(done.code == Some(code) && done.errors.contains("this is an input too"), "{line}: {}", done.errors);
        assert!(names.map(|name| desk.bytes(name)) == before, "{line}");
    }
}

#[test]
fn replace_may_take_the_place_of_its_container() {
    let desk = desk();
    // Large enough to be mapped, so that a write in place would change what is still to be read.
    let large = [bundle_of(&[&desk.bytes("saxpy.co")]), vec![7; 1 << 20]].concat();
    desk.put("library", &large).ok("gfxasm replace library saxpy.co -o library");
    assert!(desk.bytes("library") == large);
}

#[test]
fn a_log_behind_a_descriptor_is_added_to() {
    let desk = Desk::new();
    desk.put("end.s", "s_endpgm");
    symlink("/dev/stdout", desk.path("link")).unwrap();
    for name in ["/dev/stdout", "/dev/stderr", "/dev/fd/1", "/proc/self/fd/2", "link"] {
        let mut log = File::create(desk.path("log")).unwrap();
        writeln!(log, "before").unwrap();
        let mut command = desk.command(&format!("gfxasm asm end.s --target gfx900 --emit hex -o {name}"));
        assert!(command.stdout(log.try_clone().unwrap()).stderr(log.try_clone().unwrap()).status().unwrap().success());
        writeln!(log, "after").unwrap();
        assert_eq!(desk.text("log"), "before\nBF810000\nafter\n", "{name}");
    }
}

#[test]
fn a_replaced_file_keeps_its_owner_and_loses_its_privileges() {
    let desk = desk();
    desk.put("bundle", bundle_of(&[&desk.bytes("saxpy.co")]));
    let facts = |name| fs::metadata(desk.path(name)).map(|it| (it.uid(), it.gid(), it.mode() & 0o7777)).unwrap();
    // Only root can give the file away. For anybody else, the owner to keep is that user.
    let _ = chown(desk.path("bundle"), Some(4321), Some(4322));
    let (owner, group, _) = facts("bundle");
    for line in ["replace bundle saxpy.co -o copy", "replace bundle saxpy.co -o bundle", "asm saxpy.s -o bundle"] {
        fs::set_permissions(desk.path("bundle"), Permissions::from_mode(0o6751)).unwrap();
        desk.ok(&format!("gfxasm {line}"));
        assert_eq!(facts(line.rsplit(' ').next().unwrap()).2, 0o751, "{line}");
        assert_eq!((facts("bundle").0, facts("bundle").1), (owner, group), "{line}");
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let desk = desk();
    let (object, long) = (desk.bytes("saxpy.co"), "s_nop 0\n".repeat(20_000));
    desk.put("broken.s", SAXPY.replacen("s_endpgm", "v_mov_b32 v200, 0\ns_endpgm\n.amdgcn.next_free_vgpr = 8", 1));
    desk.put("damaged", bundle_of(&[&object, &object, &object[..200]])).put("late.s", long + "s_bad\n");
    desk.put("prints.s", ".print \"text\"\ns_endpgm\n");
    for (code, line) in [
        (0, "check saxpy.co"),
        (1, "check broken.s"),
        (1, "check broken.s --json"),
        (1, "diff saxpy.s broken.s"),
        (2, "disasm damaged"),
        (2, "size damaged --json"),
        (2, "info damaged"),
        (2, "graph damaged"),
        (2, "graph damaged -o /dev/stdout"),
        (2, "extract damaged -o objects"),
        (0, "targets"),
        (1, &format!("{MC} late.s")),
        (0, &format!("{MC} -filetype=obj prints.s -o printed.o")),
        (1, "objdump -d saxpy.co missing.co"),
        (1, "readelf -a saxpy.co missing.co"),
    ] {
        let closed = std::io::pipe().unwrap().1;
        let done = Done::of(desk.command(&format!("gfxasm {line}")).stdout(closed));
        assert!(done.code == Some(code) && !done.errors.contains("pipe"), "{line}: {:?} {}", done.code, done.errors);
    }
    assert!(desk.path("printed.o").exists());
}

/// Otherwise the first file that is opened would take its number.
#[test]
#[allow(unsafe_code, reason = "`Command` has no other way to close a stream")]
fn a_closed_standard_stream_becomes_the_null_device() {
    let desk = desk();
    for stream in 0..3 {
        let mut command = desk.command(&format!("gfxasm {MC} /dev/fd/{stream} -o empty.s"));
        // SAFETY: the child owns the descriptor, and to close it is allowed after a fork.
        unsafe {
            command.pre_exec(move || {
                drop(OwnedFd::from_raw_fd(stream));
                Ok(())
            })
        };
        assert_eq!(Done::of(&mut command).code, Some(0), "{stream}");
    }
}

#[test]
fn a_failed_write_to_standard_output_names_it() {
    let desk = desk();
    for line in [
        "asm saxpy.s -o -",
        "lift saxpy.co",
        "graph saxpy.co",
        "disasm saxpy.co",
        "objdump -d saxpy.co",
        &format!("{MC} saxpy.s"),
    ] {
        let done = Done::of(desk.command(&format!("gfxasm {line}")).stdout(File::create("/dev/full").unwrap()));
        assert!(matches!(done.code, Some(1 | 2)) && done.errors.contains("<stdout>"), "{line}: {}", done.errors);
    }
}

#[test]
fn a_file_that_is_cut_while_it_is_read_is_an_error() {
    let desk = Desk::new();
    let code = 0xbf80_0000u32.to_le_bytes().repeat(1 << 17);
    // The second cut leaves every page in place, so it raises no signal.
    for length in [0, code.len() as u64 - 8] {
        let mut command = desk.put("code", &code).command("gfxasm disasm --raw code --target gfx900 --jobs 1");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // It has mapped the file once it prints, and cannot finish until its output is read.
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        File::options().write(true).open(desk.path("code")).unwrap().set_len(length).unwrap();
        let output = child.wait_with_output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && errors.contains("code: error: the file was cut short"), "{errors}");
    }
}
