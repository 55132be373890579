//! The short way for instructions that need nothing but their own text, as nine in ten do.
//!
//! It does not read a plain instruction's text back, since the whole source is assembled afterwards. Where a marker is
//! missing for that, the source does not give the file, and is written again without the short way.

use std::io;

use gfxasm_isa::{Codec, PlainLine, PlainPrinter};
use gfxasm_support::text::Output;

/// After so much code, the output is given its text.
const MOST_BYTES: usize = 4096;

/// Writes the instructions that lie wholly in the first `length` bytes of `code`, up to any bytes that are none. Gives
/// how many bytes they have.
pub fn put_run(out: &mut Output, codec: &Codec, code: &[u8], length: usize) -> io::Result<usize> {
    let (Some(printer), mut at) = (PlainPrinter::unread(codec), 0) else { return Ok(0) };
    loop {
        at += put_plain(&mut out.text, &printer, &code[at..], (length - at).min(MOST_BYTES));
        out.flush_if_full()?;
        let next = (at < length).then(|| codec.decode(&code[at..]).ok()).flatten();
        let Some(instruction) = next.filter(|instruction| at + instruction.size() <= length) else { return Ok(at) };
        out.put("\t");
        out.put_instruction(codec, &instruction, &[]);
        out.end_line()?;
        at += instruction.size();
    }
}

/// The same, up to the first instruction that is not plain.
#[inline(always)]
fn put_plain(text: &mut Vec<u8>, printer: &PlainPrinter, code: &[u8], length: usize) -> usize {
    const ROOM: usize = 1 + size_of::<PlainLine>();
    let (mut at, mut filled) = (0, text.len());
    while at < length
        && let Some(planned) = code[at..].first_chunk().and_then(|bytes| printer.plan(u64::from_le_bytes(*bytes)))
    {
        if text.len() < filled + ROOM {
            text.extend_from_slice(&[0; 2 * ROOM]);
        }
        let line = &mut text[filled..][..ROOM];
        let written = line.last_chunk_mut().and_then(|after_tab| printer.write_any(&planned, after_tab));
        let Some(size) = written.filter(|size| at + 4 * usize::from(size.words) <= length) else { break };
        (line[0], line[1 + usize::from(size.length)]) = (b'\t', b'\n');
        (at, filled) = (at + 4 * usize::from(size.words), filled + 2 + usize::from(size.length));
    }
    text.truncate(filled);
    at
}

#[cfg(test)]
mod tests {
    use gfxasm_asm::{Options, Source, assemble};
    use gfxasm_code::Program;
    use gfxasm_isa::{IntegersOnly, Processor, Target};
    use gfxasm_object::CodeObject;
    use gfxasm_object::link::link_alone;
    use gfxasm_support::file::Draft;

    use super::super::{Manner, Plan, exact, write};
    use super::*;

    /// `@` stands for a label of the same kernel.
    const LINES: [&str; 12] = [
        "v_mov_b32 v1, v2",
        "v_add_f32 v1, 0x1234, v2",
        "v_fma_f32 v0, -v1, s2, 1.0",
        "ds_read_b32 v1, v2 offset:8",
        "s_load_dword s2, s[0:1], 4",
        "s_nop 0",
        "s_endpgm\ns_nop 0",
        "s_branch @",
        "s_cbranch_scc0 @",
        ".long 0xffffffff",
        "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, table@rel32@lo+4\ns_addc_u32 s5, s5, table@rel32@hi+12",
        "s_endpgm\n.p2align 8",
    ];

    /// A relocatable object and the linked file.
    fn files(random: &mut fastrand::Rng, last_line: &str) -> [Vec<u8>; 2] {
        let mut text = ".rodata\ntable: .long 1\n".to_owned();
        for kernel in ["one", "two"] {
            text += &format!(".text\n.globl {kernel}\n.type {kernel},@function\n.p2align 8\n{kernel}:\n");
            for number in 0..30 {
                let line = LINES[random.usize(..LINES.len())].replace(" @", &format!(" .L{kernel}{}", random.u8(..30)));
                text += &format!(".L{kernel}{number}: {line}\n");
            }
            text += &format!("{last_line}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel {kernel}\n");
            text += ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n";
            text += ".end_amdhsa_kernel\n";
        }
        let assembly = assemble(&Source::new("", text.into_bytes()), &Options::strict("gfx900".parse().ok()));
        let object = assembly.object.unwrap_or_else(|| panic!("{:?}", assembly.diagnostics));
        [object.to_bytes(), link_alone(&object)]
    }

    fn text(program: &Program, manner: Manner) -> String {
        let mut draft = Draft::default();
        write(&Plan::new(program, false), manner, &mut draft).unwrap();
        String::from_utf8(draft.into_bytes()).unwrap()
    }

    #[test]
    fn runs_change_no_source_that_needs_no_marker() {
        let random = &mut fastrand::Rng::with_seed(1);
        for file in (0..100).flat_map(|_| files(random, "")) {
            let program = Program::new(CodeObject::parse(&file).unwrap(), None, None).unwrap();
            assert_eq!(text(&program, Manner::Hasty), text(&program, Manner::Careful));
        }
    }

    #[test]
    fn a_missing_marker_is_made_up_for() {
        let breach = "v_mov_b32 v0, v1\nv_fma_f32 v0, s1, s2, s3 illegal(constant-bus)";
        let [_, file] = files(&mut fastrand::Rng::with_seed(1), breach);
        let program = Program::new(CodeObject::parse(&file).unwrap(), None, None).unwrap();
        let careful = text(&program, Manner::Careful);
        assert!(careful.contains("illegal(") && !text(&program, Manner::Hasty).contains("illegal("));
        assert!(exact(&program).unwrap().source.starts_with(careful.as_bytes()));
    }

    #[test]
    fn a_plain_line_is_the_strict_printers_or_does_not_give_its_bytes() {
        let (random, mut alike, mut refused) = (&mut fastrand::Rng::with_seed(1), 0, 0);
        for codec in Processor::all().map(|processor| Codec::strict(Target::new(processor))) {
            let printer = PlainPrinter::unread(&codec).unwrap();
            for _ in 0..10_000 {
                let bits = random.u64(..) & (random.u64(..) & random.u64(..) | 0xffff_0000);
                let (code, mut line, mut strict) = (u128::from(bits).to_le_bytes(), Vec::new(), Vec::new());
                let decoded = codec.decode(&code);
                let size = put_plain(&mut line, &printer, &code, decoded.map_or(8, |instruction| instruction.size()));
                if line.pop().is_none() {
                    continue;
                }
                let instruction = decoded.unwrap();
                assert_eq!(size, instruction.size(), "{bits:#x}");
                codec.print(&instruction, &mut strict);
                let reread = codec.parse(&line[1..], &mut IntegersOnly);
                let gives_its_bytes = reread.is_ok_and(|parsed| parsed.instruction.words() == instruction.words());
                assert_eq!(line[1..] == strict, gives_its_bytes, "{bits:#x} on {}", codec.target());
                *if gives_its_bytes { &mut alike } else { &mut refused } += 1;
            }
        }
        assert!(alike > 10_000 && refused > 100, "{alike} and {refused}");
    }
}
