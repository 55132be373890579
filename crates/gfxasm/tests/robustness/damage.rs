//! Damaged objects that once stopped a command.

use gfxasm::object::CodeObject;

use crate::desk;
use crate::support::assert_has;

/// The file with a field of a section's header changed.
fn with_field(file: &[u8], section: &str, field: usize, value: &[u8]) -> Vec<u8> {
    let object = CodeObject::parse(file).unwrap();
    let at = object.header().shoff as usize + 64 * object.section_named(section.as_bytes()).unwrap().index + field;
    [&file[..at], value, &file[at + value.len()..]].concat()
}

#[test]
fn a_null_section_has_a_size_and_no_contents() {
    let desk = desk();
    desk.put("null.co", with_field(&desk.bytes("saxpy.co"), ".text", 4, &[0; 4]));
    assert_has(&desk.ok("gfxasm objdump -D -j .text null.co"), &["<saxpy>:\n...\n"]);
    assert!(!desk.ok("gfxasm disasm null.co").contains("s_endpgm"));
}
