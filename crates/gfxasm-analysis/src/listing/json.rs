//! A listing as JSON, written as it goes so that a large one needs little memory.

use std::io::{self, Write};

use gfxasm_code::flow::Flow;
use gfxasm_code::launch::key_of;
use gfxasm_code::live::Liveness;
use gfxasm_code::{Content, Region, spelling};
use gfxasm_isa::Codec;
use gfxasm_object::descriptor::Descriptor;
use gfxasm_object::{Kernel, relocation};
use gfxasm_support::parallel;
use gfxasm_support::text::{Output, demangle, hex_word, name_as_text};
use serde_json::{Map, Value, json};

use super::{Listing, for_each_step, operands};

/// Writes an object's members, and opens an array as its last.
fn open(out: &mut Output, members: &Value, array: &str) -> io::Result<()> {
    write!(out, "{},\"{array}\":[", gfxasm_support::json::to_string(members)?.strip_suffix('}').unwrap_or_default())
}

/// Writes the elements of `instructions`, and closes the array and its object.
fn instructions(
    out: &mut Output,
    region: &Region,
    listing: Option<&Listing>,
    liveness: Option<&Liveness>,
    with_operands: bool,
) -> io::Result<()> {
    let mut live = liveness.map(Liveness::sets);
    let lines = listing.and_then(|listing| Some(listing.excerpts.as_ref()?.lines));
    let mut separator = "\n";
    for_each_step(out, region, listing.map(|listing| listing.program), |out, step, codec, reference, is_mixed| {
        out.put(std::mem::replace(&mut separator, ",\n"));
        out.put("{\"address\":");
        serde_json::to_writer(&mut out.text, &step.address)?;
        out.put(",\"bytes\":\"");
        for bytes in step.bytes.chunks(4) {
            let word = bytes.iter().fold(0, |word, &byte| word << 8 | u32::from(byte));
            out.put(&hex_word(word).map(|digit| digit | 0x20)[8 - 2 * bytes.len()..]);
        }
        // Our own text has nothing that JSON escapes.
        match &step.decoded {
            Ok(instruction) => {
                ["\",\"mnemonic\":\"", instruction.mnemonic(), "\",\"text\":\""].iter().for_each(|part| out.put(part));
                out.put_instruction(codec, instruction, &[]);
            }
            Err(_) => {
                out.put("\",\"mnemonic\":null,\"text\":\"");
                spelling::put_undecoded(out, step)?;
            }
        }
        out.put("\"");
        if let (true, Ok(instruction)) = (with_operands, &step.decoded) {
            operands::put_members(out, codec, instruction)?;
        }
        reference.map_or(Ok(()), |reference| write!(out, ",\"target\":{}", reference.target))?;
        if is_mixed {
            out.put(",\"high_vgpr_bits_unknown\":true");
        }
        if let Some((listing, entry)) = listing
            .and_then(|own| Some((own, own.program.relocations_in(region.section, step.offset, step.end()).first()?)))
        {
            out.put(",\"relocation\":");
            gfxasm_support::json::write(
                out,
                &json!({"type": relocation::name(entry.0.kind), "value": listing.relocation_target(entry)}),
            )?;
        }
        if let Some(line) = lines.and_then(|lines| lines.at((region.section, step.offset))) {
            out.put(",\"source\":");
            gfxasm_support::json::write(out, &line)?;
        }
        if let Some(live) = live.as_mut().and_then(Iterator::next) {
            write!(out, ",\"live\":{},\"pressure\":{}", json!(live.names()), json!(live.pressure()))?;
        }
        out.put("}");
        out.flush_if_full()
    })?;
    write!(out, "]}}")
}

/// What each instruction of a JSON listing has besides its bytes and its text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    /// The registers that are live before it.
    pub live: bool,
    /// Its operation, operands and modifiers.
    pub operands: bool,
}

/// As [`super::loose`], as one JSON object.
pub fn loose_json(bytes: &[u8], codec: Codec, extras: Extras, sink: &mut dyn Write) -> io::Result<()> {
    let (region, out) = (Region::loose(bytes, codec), &mut Output::new(sink));
    open(out, &json!({"target": codec.target().to_string(), "wave": codec.target().wave().lanes()}), "instructions")?;
    let flow = extras.live.then(|| Flow::new(&region, None));
    instructions(out, &region, None, flow.as_ref().map(Liveness::alone).as_ref(), extras.operands)?;
    out.end_line().and_then(|()| out.flush())
}

fn descriptor_members(kernel: &Kernel, region: &Region) -> Option<Map<String, Value>> {
    let directives = Descriptor::of(kernel)?.directives(region.codec.target()).0.into_iter();
    Some(
        directives
            .map(|(directive, value)| (directive.name().trim_start_matches(".amdhsa_").to_owned(), value.into()))
            .collect(),
    )
}

impl Listing<'_> {
    /// Writes the functions as one JSON object, which starts with the number that its container gives the file.
    pub fn write_json(&self, index: usize, sink: &mut dyn Write) -> io::Result<()> {
        let out = &mut Output::new(sink);
        self.put_json(index, out).and_then(|()| out.flush())
    }

    /// As [`write_json`](Self::write_json), to an output that several listings share.
    pub fn put_json(&self, index: usize, out: &mut Output) -> io::Result<()> {
        let (program, object) = (self.program, self.program.object());
        open(
            out,
            &json!({"index": index, "target": program.target().to_string(), "code_object_version": object.version()}),
            "functions",
        )?;
        let code: Vec<_> = self.regions.iter().filter(|region| region.content == Content::Code).enumerate().collect();
        let write = |&(number, region): &(usize, &&Region), out: &mut Output| {
            let kernel = self.kernels.get(&key_of(region));
            let members = json!({
                "name": region.function.map(name_as_text),
                "demangled": region.function.and_then(demangle),
                "kernel": region.is_kernel,
                "wave": region.codec.target().wave().lanes(),
                "section": name_as_text(object.sections()[region.section].name),
                "address": region.address,
                "size": region.bytes.len(),
                "descriptor": kernel.and_then(|kernel| descriptor_members(kernel, region)),
            });
            out.put(if number == 0 { "\n" } else { ",\n" });
            open(out, &members, "instructions")?;
            self.with_liveness(region, |liveness| instructions(out, region, Some(self), liveness, self.shows_operands))
        };
        parallel::write(&code, |(_, region)| region.bytes.len(), out, write)?;
        write!(out, "]}}")
    }
}
