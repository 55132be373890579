//! Statements that start with a dot.

mod block;
mod conditional;
mod data;
mod kernel;
mod kernel_code;
mod lifted;
mod macros;
mod notes;
mod section;
mod substitute;
mod symbol;

pub(crate) use block::{Blocks, Unsettled};
pub(crate) use conditional::Conditions;
pub(crate) use data::{RawRelocation, fits};
pub(crate) use kernel::Kernels;
pub use lifted::LAYOUT_VERSION;
pub(crate) use lifted::Lifted;
pub(crate) use macros::Macros;
pub(crate) use notes::Notes;
pub(crate) use section::implied_header;

use gfxasm_isa::{Codec, Filler, Wave};
use gfxasm_object::elf::consts::*;

use crate::assembler::Assembler;
use crate::diagnostic::{Fault, Outcome, suggestion};
use crate::read::cursor::Cursor;

/// The directives that people type, and so mistype.
const COMMON: &str = ".set .byte .short .long .quad .float .ascii .asciz .fill .p2align .text .rodata .section .globl \
    .protected .type .size .macro .endm .rept .endr .ifdef .ifndef .elseif .else .endif .include .error \
    .amdgcn_target .amdhsa_kernel .amdgpu_metadata .amdhsa_code_object_version";
const OF_BLOCKS: &str = ".kernel .end_kernel .argument .group_size .lds .scratch";

impl Assembler<'_> {
    /// `name` stands at `at`, and the cursor is after it.
    pub fn directive(&mut self, name: &[u8], at: usize, cursor: &mut Cursor) -> Outcome {
        if self.kernels.is_open() && !(self.strict && conditional::is_conditional(name)) {
            return self.kernel_statement(name, at, cursor);
        }
        let (written, c) = (cursor.rest(), cursor);
        let result = match name {
            b".set" | b".equ" | b".equiv" => {
                let (at, symbol) = (c.start(), c.expect_name()?);
                c.comma()?;
                return self.assign(symbol, at, c, name != b".equiv", true);
            }
            b".byte" | b".dc.b" => return self.integers(c, 1),
            b".short" | b".value" | b".2byte" | b".dc" | b".dc.w" => return self.integers(c, 2),
            b".long" | b".int" | b".4byte" | b".dc.l" => return self.integers(c, 4),
            b".quad" | b".8byte" | b".dc.a" => return self.integers(c, 8),
            b".octa" => return self.wide_integers(c),
            b".single" | b".float" | b".dc.s" => return self.floats(c, 4),
            b".double" | b".dc.d" => return self.floats(c, 8),
            b".ascii" => return self.strings(c, false),
            b".asciz" | b".string" => return self.strings(c, true),
            b".uleb128" => return self.variable_integers(c, false),
            b".sleb128" => return self.variable_integers(c, true),
            b".zero" | b".space" | b".skip" => return self.space(c),
            b".fill" => return self.fill(c),
            b".org" => return self.origin(c),
            b".incbin" => return self.include_bytes(c),
            b".reloc" => return self.raw_relocation(c),
            b".align" | b".balign" => return self.alignment(c, false, 1),
            b".balignw" => return self.alignment(c, false, 2),
            b".align32" | b".balignl" => return self.alignment(c, false, 4),
            b".p2align" => return self.alignment(c, true, 1),
            b".p2alignw" => return self.alignment(c, true, 2),
            b".p2alignl" => return self.alignment(c, true, 4),
            b".ds.b" => return self.reserve(c, 1),
            b".ds" | b".ds.w" => return self.reserve(c, 2),
            b".ds.l" | b".ds.s" => return self.reserve(c, 4),
            b".ds.d" => return self.reserve(c, 8),
            b".ds.p" | b".ds.x" => return self.reserve(c, 12),
            b".dcb.b" => self.block(c, 1, false),
            b".dcb" | b".dcb.w" => self.block(c, 2, false),
            b".dcb.l" | b".dcb.s" => self.block(c, 4, name == b".dcb.s"),
            b".dcb.d" => self.block(c, 8, true),

            b".text" | b".data" | b".bss" | b".rodata" | b".tdata" | b".tbss" => return self.named_section(name, c),
            b".section" => return self.section(c, false),
            b".pushsection" => return self.section(c, true),
            b".popsection" => return self.pop_section(at, c),
            b".previous" => return self.previous_section(at, c),
            b".subsection" => return self.subsection(self.parts[self.part].section, c),

            b".globl" | b".global" => return self.bind(at, c, STB_GLOBAL),
            b".weak" => return self.bind(at, c, STB_WEAK),
            b".local" => return self.bind(at, c, STB_LOCAL),
            b".hidden" => return self.set_visibility(c, STV_HIDDEN),
            b".protected" => return self.set_visibility(c, STV_PROTECTED),
            b".internal" => return self.set_visibility(c, STV_INTERNAL),
            b".type" => return self.set_type(c),
            b".size" => return self.set_size(c),
            b".comm" | b".common" => return self.common(c, false),
            b".lcomm" => return self.common(c, true),
            b".amdgpu_lds" => return self.local_data_share(c),
            b".weakref" => self.weak_alias(c),
            b".addrsig" | b".addrsig_sym" => self.mark_significant(c, name == b".addrsig_sym"),
            b".no_dead_strip" => c.expect_name().map(drop),
            b".extern" | b".line" => return Ok(()),

            b".macro" => return self.define_macro(at, c),
            b".purgem" => return self.purge_macro(at, c),
            b".exitm" | b".endm" | b".endmacro" => return self.exit_macro(name, at, c),
            b".rept" | b".rep" => return self.repeat(at, c),
            b".irp" | b".irpc" => return self.repeat_over(at, c, name == b".irpc"),
            b".endr" => Err(Fault::at(at, "unmatched '.endr' directive")),
            b".altmacro" | b".noaltmacro" => return c.end().map(|()| self.macros.alternate = name == b".altmacro"),
            b".macros_on" | b".macros_off" => {
                self.repeats.forget();
                self.macros.disabled = name == b".macros_off";
                return c.end();
            }
            b".include" => return self.include(c),
            b".err" | b".error" | b".warning" | b".print" | b".abort" | b".end" => return self.message(name, at, c),

            b".loc" => return self.line_directive(c),
            b".file" => self.file_directive(c),
            [b'.', b'c', b'f', b'i', b'_', step @ ..] => self.frame_directive(step, at, c),
            b".ident" => return self.identify(c),
            b".version" => self.version_note(c),
            b".amdgcn_target" => return self.declare_target(c),
            b".amdhsa_code_object_version" if self.is_hsa() => return self.set_code_object_version(c),
            b".amdhsa_kernel" if self.is_hsa() => return self.open_kernel(at, c),
            b".amdgpu_metadata" if self.is_hsa() => return self.hsa_metadata(at, c),
            b".amdgpu_pal_metadata" => return self.pal_metadata(at, c),
            b".amd_amdgpu_pal_metadata" => return self.pal_registers(c),
            b".amd_amdgpu_isa" if !self.is_hsa() => self.isa_note(c),
            b".amd_kernel_code_t" if !self.is_hsa() => return self.kernel_code(at, c),
            b".amdgpu_hsa_kernel" if !self.is_hsa() => self.mark_kernel(c),
            b".kernel" if self.strict => self.open_block(at, c),
            b".argument" | b".group_size" | b".lds" | b".scratch" | b".end_kernel" if self.strict => {
                self.block_statement(name, at, c)
            }
            _ if self.blocks.is_open() && name.starts_with(b".amdhsa_") => self.block_statement(name, at, c),
            b".gfxasm_layout" if self.strict => return self.layout_block(at, c),
            b".gfxasm_pc" if self.strict => self.label_getpc(at, c),
            b".gfxasm_keep" if self.strict => self.keep(at, c),
            b".gfxasm_order" if self.strict => self.keep_order(at, c),
            b".gfxasm_wave" if self.strict => self.choose_wave(c),
            b".gfxasm_filler" if self.strict => self.choose_filler(c),
            _ if conditional::is_conditional(name) => return self.conditional(name, at, c),
            _ if name.iter().any(u8::is_ascii_uppercase) => return self.directive(&name.to_ascii_lowercase(), at, c),
            _ => Err(self.unknown_directive(name, at)),
        };
        result.and_then(|()| c.end()).map(|()| self.list_as_written(name, written))
    }

    fn unknown_directive(&mut self, name: &[u8], at: usize) -> Fault {
        let hint = match name {
            b".hsa_code_object_version" | b".hsa_code_object_isa" | b".amd_amdgpu_isa" => {
                "this is code object version 2, which ROCm no longer loads; \
                 use .amdgcn_target and .amdhsa_code_object_version"
            }
            b".amd_kernel_code_t" | b".amdgpu_hsa_kernel" => {
                "this is code object version 2, which ROCm no longer loads; describe the kernel with .amdhsa_kernel"
            }
            b".amd_amdgpu_hsa_metadata" => {
                "this is code object version 2, which ROCm no longer loads; use .amdgpu_metadata"
            }
            b".hsatext" => "this is code object version 2, which ROCm no longer loads; use .text",
            b".amdhsa_kernel" | b".amdhsa_code_object_version" | b".amdgpu_metadata" => {
                "it needs the triple amdgcn-amd-amdhsa"
            }
            b".word" | b".dword" => "use .short, .long or .quad",
            _ if name.starts_with(b".amdhsa_") => "it belongs between .amdhsa_kernel and .end_amdhsa_kernel",
            _ => "",
        };
        // One fault gives one error, so the lines of such a block go with it.
        if self.strict && matches!(name, b".amd_kernel_code_t" | b".amd_amdgpu_hsa_metadata") {
            let _ = self.raw_block(at, &format!(".end_{}", String::from_utf8_lossy(&name[1..])));
        }
        let names = COMMON.split(' ').chain(OF_BLOCKS.split(' ').filter(|_| self.strict));
        let known = self.gives_hints().then(|| names.map(str::as_bytes).chain(self.macros.names()));
        let nearest = || suggestion(name, known?);
        Fault::over(at..at + name.len(), "unknown directive")
            .hint((!hint.is_empty()).then(|| hint.to_owned()).or_else(nearest))
    }

    fn message(&mut self, name: &[u8], at: usize, cursor: &mut Cursor) -> Outcome {
        let directive = String::from_utf8_lossy(name);
        let text = match name {
            b".err" => return Err(Fault::at(at, ".err encountered")),
            b".abort" => return Err(self.fatal(Fault::at(at, ".abort detected. Assembly stopping"))),
            b".end" => {
                cursor.end()?;
                self.outer_frames.clear();
                (self.stopped, self.interrupted) = (true, true);
                return Ok(());
            }
            b".error" | b".warning" if cursor.is_done() => format!("{directive} directive invoked in source file"),
            _ => {
                let text =
                    cursor.quoted().ok_or_else(|| cursor.fault(format!("{directive} argument must be a string")))?;
                String::from_utf8_lossy(text).replace(|letter: char| letter.is_control() && letter != '\t', "\u{fffd}")
            }
        };
        match name {
            b".error" => return Err(Fault::at(at, text)),
            b".warning" => self.warning(Fault::at(at, text)),
            _ => self.list_line(format_args!("{text}")),
        }
        cursor.end()
    }

    fn choose_wave(&mut self, cursor: &mut Cursor) -> Outcome {
        let at = cursor.start();
        self.waves.is_chosen = true;
        match self.absolute(cursor)? {
            32 => self.set_wave(Wave::W32, at),
            64 => self.set_wave(Wave::W64, at),
            _ => Err(Fault::at(at, "a wave has 32 or 64 lanes")),
        }
    }

    fn choose_filler(&mut self, cursor: &mut Cursor) -> Outcome {
        let at = cursor.start();
        let filler = match cursor.word() {
            Some(b"zero") => Filler::Zero,
            Some(b"inline") => Filler::Inline,
            _ => return Err(Fault::at(at, "expected 'zero' or 'inline'")),
        };
        let codec = self.codec(0)?;
        self.set_codec(Codec::new(codec.target(), codec.dialect().with_filler(filler)));
        Ok(())
    }
}
