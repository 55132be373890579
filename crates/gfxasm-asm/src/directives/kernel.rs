//! `.amdhsa_kernel` blocks, and the directives that name the target.

use gfxasm_isa::{Feature, Setting, Target, Wave};
use gfxasm_object::descriptor::{self, Bits, Descriptor, Directive, Settings};
use gfxasm_object::elf::consts::*;
use gfxasm_support::Escaped;

use crate::Triple;
use crate::assembler::Assembler;
use crate::assembler::sections::{Field, Position};
use crate::assembler::symbols::{Definition, Size};
use crate::diagnostic::{Fault, Outcome, suggestion};
use crate::expressions::expression::{Operand, Operation, Specifier};
use crate::expressions::functions::Binary;
use crate::options::rule;
use crate::output::listing::{list, name_text};
use crate::read::cursor::Cursor;
use crate::read::source::Location;

#[derive(Default)]
pub(crate) struct Kernels {
    open: Option<Kernel>,
    /// Descriptors with values that come later.
    waiting: Vec<(Position, Kernel)>,
    pub(super) waiting_fields: Vec<super::kernel_code::WaitingField>,
    has_named_target: bool,
    pub recorded: Vec<crate::SourceDescriptor>,
}

impl Kernels {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }
}

pub(super) struct Kernel {
    pub name: Vec<u8>,
    pub location: Location,
    pub target: Target,
    pub given: Vec<(Directive, Operand, Location)>,
    plain_bits: Vec<(Bits, u32)>,
    /// A line of the block has been reported, so the checks of the whole would only repeat it.
    pub is_faulty: bool,
    /// After a stray line, its end was found further on.
    has_end: bool,
}

impl Kernel {
    pub fn new(name: &[u8], location: Location, target: Target) -> Kernel {
        let (given, plain_bits) = (Vec::new(), Vec::new());
        Kernel { name: name.to_vec(), location, target, given, plain_bits, is_faulty: false, has_end: false }
    }
}

/// These decide how other values are counted or checked, so they cannot wait for later symbols.
fn must_be_known(directive: Directive) -> bool {
    directive.name().starts_with(".amdhsa_user_sgpr")
        || matches!(directive, Directive::Wave32 | Directive::ReserveXnackMask | Directive::SharedVgprCount)
}

fn as_fault(fault: descriptor::Fault, at: usize) -> Fault {
    Fault::at(at, fault.message).hint(fault.hint)
}

impl Assembler<'_> {
    pub(super) fn declare_target(&mut self, cursor: &mut Cursor) -> Outcome {
        let (at, id) = (cursor.start(), cursor.string()?);
        cursor.end()?;
        let (id, span) = (String::from_utf8_lossy(&id), at..cursor.at);
        let mismatch = |this: &Self| {
            let (id, given) = (Escaped(id.as_bytes()), this.target_id());
            Fault::over(
                span.clone(),
                format!(".amdgcn_target directive's target id {id} does not match the specified target id {given}"),
            )
        };
        if !self.strict {
            // Later LLVMs have another spelling.
            let is_newer = (id.starts_with("amdgpu") || !self.processor().has(Feature::Llvm22))
                && Target::parse(&id).is_ok_and(|target| self.target_id().ends_with(&format!("-{target}")))
                && Triple::parse(&id).is_none_or(|triple| triple.system() == self.triple.system());
            return if id == self.target_id() || is_newer { Ok(()) } else { Err(mismatch(self)) };
        }
        let stated = Target::parse(&id).map_err(|error| self.fatal(Fault::over(span.clone(), error.to_string())))?;
        let given = self.codec.map_or(stated, |codec| codec.target());
        let merge = |stated, given| match (stated, given) {
            (Setting::Any, other) | (other, Setting::Any) => Some(other),
            _ => (stated == given).then_some(stated),
        };
        let modes = merge(stated.xnack(), given.xnack()).zip(merge(stated.sramecc(), given.sramecc()));
        let Some((xnack, sramecc)) = modes.filter(|_| stated.processor() == given.processor()) else {
            return Err(self.fatal(mismatch(self)));
        };
        let triple = Triple::parse(id.rsplit_once("-gfx").map_or(&*id, |(triple, _)| triple))
            .filter(|_| id.contains("-gfx") || id.starts_with("amdgpu"));
        if let Some(triple) = triple.filter(|_| !std::mem::replace(&mut self.kernels.has_named_target, true))
            && std::mem::replace(&mut self.triple, triple).system() != self.triple.system()
            && self.codec.is_some()
        {
            self.predefine_for_target();
        }
        self.set_target(given.with_xnack(xnack).with_sramecc(sramecc))
    }

    pub(super) fn set_code_object_version(&mut self, cursor: &mut Cursor) -> Outcome {
        match (cursor.start(), self.absolute(cursor)?) {
            (_, version @ 4..=6) => self.code_object_version = version as u8,
            (at, version) => {
                return Err(Fault::at(at, format!("unsupported code object version {version}"))
                    .hint("use 4, 5 or 6".to_owned()));
            }
        }
        list!(self, "\t.amdhsa_code_object_version {}\n", self.code_object_version);
        cursor.end()
    }

    pub(super) fn open_kernel(&mut self, at: usize, cursor: &mut Cursor) -> Outcome {
        let (target, location) = (self.codec(at)?.target(), self.location(cursor.start()));
        let name = cursor.expect_name().and_then(|name| cursor.end().map(|()| name.to_vec()));
        if name.is_ok() || self.strict {
            let (name, is_faulty) = (name.as_ref().cloned().unwrap_or_default(), name.is_err());
            let target =
                self.waves.by_kernel.get(&name).and_then(|&wave| target.with_wave(wave).ok()).unwrap_or(target);
            self.kernels.open = Some(Kernel { is_faulty, ..Kernel::new(&name, location, target) });
        }
        name.map(drop)
    }

    /// After an error in a block. LLVM leaves it, and then knows none of its remaining lines.
    pub fn abandon_kernel(&mut self) {
        self.kernels.open =
            self.kernels.open.take().filter(|_| self.strict).map(|kernel| Kernel { is_faulty: true, ..kernel });
    }

    pub fn check_kernel_closed(&mut self) {
        if let Some(kernel) = self.kernels.open.take() {
            let location = if self.strict { kernel.location } else { self.end_of_file() };
            self.error_at(&location, Fault::at(0, "expected .end_amdhsa_kernel before the end of the file"));
        }
    }

    pub(super) fn kernel_statement(&mut self, name: &[u8], at: usize, cursor: &mut Cursor) -> Outcome {
        let Some(mut kernel) = self.kernels.open.take() else { return Ok(()) };
        if name == b".end_amdhsa_kernel" {
            return self.close_kernel(kernel, at).and_then(|()| cursor.end());
        } else if self.strict && !name.starts_with(b".amdhsa_") {
            // Most likely the end is missing, and then the lines after it are sound.
            let fault = Fault::over(at..at + name.len(), "expected .amdhsa_ directive or .end_amdhsa_kernel");
            let rest = &self.frame.buffer.text()[self.frame.at..];
            let ends_next =
                || memchr::memmem::find(rest, b"amdhsa_kernel").is_some_and(|at| rest[..at].ends_with(b".end_"));
            self.kernels.open =
                (kernel.has_end || ends_next()).then_some(Kernel { is_faulty: true, has_end: true, ..kernel });
            return Err(fault);
        }
        let outcome = self.kernel_directive(&mut kernel, name, at, cursor).and_then(|()| cursor.end());
        self.kernels.open = Some(kernel);
        outcome.inspect_err(|_| self.abandon_kernel())
    }

    pub(super) fn kernel_directive(
        &mut self,
        kernel: &mut Kernel,
        name: &[u8],
        at: usize,
        cursor: &mut Cursor,
    ) -> Outcome {
        let span = at..at + name.len();
        if name == b".amdhsa_bits" && self.strict {
            let first = self.absolute(cursor)?;
            let [width, value] = [(); 2].map(|()| cursor.comma().and_then(|()| self.absolute(cursor)));
            let (width, value) = (width?, value?);
            if !(1..=32).contains(&width) || !(0..=512 - width).contains(&first) || value >> width != 0 {
                return Err(Fault::over(
                    span,
                    "expected a first bit, a width of 1 to 32 within 512 bits, and a value that fits",
                ));
            }
            kernel.plain_bits.push((Bits { first: first as u16, width: width as u8 }, value as u32));
            return Ok(());
        }
        let directive = Directive::from_name(name).ok_or_else(|| {
            Fault::over(span.clone(), "unknown .amdhsa_kernel directive")
                .hint(suggestion(name, Directive::all().map(|each| each.name().as_bytes())))
        })?;
        if let Some(earlier) = kernel.given.iter().find(|given| given.0 == directive) {
            return Err(Fault::over(span, ".amdhsa_ directives cannot be repeated").earlier(Some(earlier.2.clone())));
        }
        let (start, value) = (cursor.start(), self.expression(cursor)?);
        if let Some(refusal) = directive.refusal(kernel.target.processor()) {
            return Err(Fault::over(span, refusal));
        }
        match value {
            Operand::Number(number @ 8..0x4_0000) if directive == Directive::NamedBarrierCount && !self.strict => {
                self.warning(Fault::at(start, "this count does not fit, and changes the fields above it"));
                kernel.plain_bits.push((Bits { first: 366, width: 18 }, number as u32));
                return Ok(());
            }
            Operand::Number(number) => {
                Settings::new(kernel.target)
                    .check(directive, number)
                    .map_or(Ok(()), |fault| Err(as_fault(fault, start)))?;
            }
            Operand::Later(expression) if must_be_known(directive) => {
                return Err(Fault::over(span, "directive should have resolvable expression")
                    .hint(self.why_no_number(expression)));
            }
            Operand::Later(expression) => self.declare_symbols(expression),
        }
        kernel.given.push((directive, value, self.location(start)));
        Ok(())
    }

    /// The values that are known, with the defaults that the options change.
    pub(super) fn settings(&mut self, kernel: &Kernel) -> Settings {
        let mut settings = Settings::new(kernel.target);
        let modes = [
            (self.options.compute_unit_mode, Directive::WorkgroupProcessorMode, 0),
            (self.options.thread_group_split, Directive::ThreadGroupSplit, 1),
        ];
        modes.into_iter().filter(|mode| mode.0).for_each(|(_, directive, value)| settings.set(directive, value));
        for &(directive, value, _) in &kernel.given {
            if let Some(number) = self.operand_now(value) {
                settings.set(directive, number);
            }
        }
        settings
    }

    /// Builds the descriptor, and reports its faults. `end` is given where LLVM checks the values, at the block's end.
    pub(super) fn descriptor(&mut self, kernel: &Kernel, end: Option<usize>) -> Descriptor {
        let (mut descriptor, faults) = self.settings(kernel).build();
        for fault in faults {
            let own =
                kernel.given.iter().find(|given| given.0 == fault.directive).map_or(&kernel.location, |given| &given.2);
            let is_count = matches!(fault.directive, Directive::NextFreeVgpr | Directive::NextFreeSgpr);
            match end {
                _ if fault.encodable => self.breach(rule::USER_SGPR_COUNT, own, as_fault(fault, 0)),
                None => self.breach(rule::VALUE_RANGE, own, as_fault(fault, 0)),
                Some(_) if self.strict => self.error_at(own, as_fault(fault, 0)),
                Some(end) => {
                    self.error_at(&if is_count { own.clone() } else { self.location(end) }, as_fault(fault, 0));
                    break;
                }
            }
        }
        kernel.plain_bits.iter().for_each(|&(bits, value)| descriptor.set(bits, value));
        descriptor
    }

    /// Records the kernel's wave size, for a second pass if its code was read with another.
    pub(super) fn note_wave(&mut self, kernel: &Kernel) {
        let line = kernel.given.iter().find(|given| given.0 == Directive::Wave32);
        let wave = match line.map(|line| line.1) {
            Some(Operand::Number(0)) => Wave::W64,
            Some(_) => Wave::W32,
            None => kernel.target.wave(),
        };
        self.waves.stated.push((kernel.name.clone(), wave));
        if let Some(asked) = self.options.wave.filter(|&asked| self.strict && !self.waves.is_chosen && asked != wave)
            && let Some(line) = line
        {
            let (stated, asked) = (wave.lanes(), asked.lanes());
            let fault =
                Fault::at(0, format!("this kernel runs in wave{stated}, but its code was read for wave{asked}"));
            self.error_at(&line.2, fault.hint("leave out --wave, and each descriptor decides".to_owned()));
        }
    }

    fn close_kernel(&mut self, kernel: Kernel, at: usize) -> Outcome {
        let given = |directive| kernel.given.iter().find(|given| given.0 == directive).map(|given| given.1);
        self.note_wave(&kernel);
        if kernel.is_faulty {
            return Ok(());
        }
        let required = [Directive::NextFreeVgpr, Directive::NextFreeSgpr, Directive::AccumOffset];
        let is_missing = |each: &Directive| each.refusal(kernel.target.processor()).is_none() && given(*each).is_none();
        if let Some(missing) = required.into_iter().find(is_missing) {
            return Err(Fault::at(at, format!("{} directive is required", missing.name())));
        }
        let is_known = kernel.given.iter().all(|given| matches!(given.1, Operand::Number(_)));
        let bytes = if is_known { self.descriptor(&kernel, Some(at)).0 } else { [0; Descriptor::SIZE] };
        if self.options.listing.is_some() {
            self.list_kernel(&kernel);
        }
        let start = self.place_descriptor(&kernel, &bytes)?;
        self.kernels.waiting.extend(start.filter(|_| !is_known).map(|start| (start, kernel)));
        Ok(())
    }

    /// Emits a descriptor with its symbol. `None` after an error that has been reported.
    pub(super) fn place_descriptor(&mut self, kernel: &Kernel, bytes: &[u8]) -> Outcome<Option<Position>> {
        let code = self.symbols.named(&kernel.name);
        let id = self.symbols.named(&[&kernel.name[..], b".kd"].concat());
        if self.symbols[id].is_defined() {
            let fault = Fault::at(0, format!("symbol '{}.kd' is already defined", Escaped(&kernel.name)));
            self.error_at(&kernel.location, fault.earlier(self.location_of(id)));
            return Ok(None);
        }
        if self.options.record_instructions {
            let (file, line) = kernel.location.outermost_call().file_and_line();
            let (symbol, allowed) = ([&kernel.name[..], b".kd"].concat(), kernel.location.allowed(&self.location(0)));
            self.kernels.recorded.push(crate::SourceDescriptor { symbol, file, line, allowed });
        }
        let entry = &mut self.symbols[code];
        let binding = entry.binding.unwrap_or(if entry.is_defined() { STB_LOCAL } else { STB_GLOBAL });
        let visibility = entry.visibility;
        // The distance to the code must not depend on what else is loaded.
        entry.visibility = if visibility == STV_DEFAULT { STV_PROTECTED } else { visibility };
        entry.is_referenced = true;
        entry.mark.get_or_insert_with(|| kernel.location.clone().into());
        let start = self.position();
        self.define(id, Definition::Label(start), 0);
        let symbol = &mut self.symbols[id];
        (symbol.binding, symbol.visibility, symbol.kind) = (Some(binding), visibility, STT_OBJECT);
        (symbol.size, symbol.mark) = (Some(Size::Known(Descriptor::SIZE as u64)), Some(kernel.location.clone().into()));
        self.emit(bytes)?;
        let distance = [
            Operation::Symbol(code, Some(Specifier::REL64)),
            Operation::Symbol(id, None),
            Operation::Binary(Binary::Subtract),
        ];
        let distance = self.compose(&distance);
        let field = Position { offset: start.offset + Descriptor::ENTRY_OFFSET as u64, ..start };
        self.add_fixup(field, Field::Data { size: 8 }, distance, 0);
        if let Some(fixup) = self.fixups.last_mut() {
            fixup.mark = kernel.location.clone().into();
        }
        Ok(Some(start))
    }

    fn list_kernel(&mut self, kernel: &Kernel) {
        let settings = self.settings(kernel);
        list!(self, "\t.amdhsa_kernel {}", name_text(&kernel.name));
        for directive in Directive::all().filter(|directive| directive.refusal(kernel.target.processor()).is_none()) {
            let is_hidden = match directive {
                Directive::DynamicStack => self.code_object_version < 5,
                Directive::ReserveXnackMask => kernel.target.xnack() == Setting::Unsupported,
                _ => false,
            };
            let given = kernel.given.iter().find(|given| given.0 == directive).map(|given| given.1);
            if !is_hidden {
                list!(
                    self,
                    "\t\t{} {}",
                    directive.name(),
                    self.operand_text(given.unwrap_or(Operand::Number(settings.value(directive))))
                );
            }
        }
        list!(self, "\t.end_amdhsa_kernel");
    }

    /// The bytes at a position, once the sections are joined.
    pub(super) fn bytes_at(&mut self, position: Position, length: usize) -> Option<&mut [u8]> {
        let (section, offset) = (self.section_of(position), self.address(position) as usize);
        self.sections[section].header.data.get_mut(offset..offset + length)
    }

    /// Whether each value that came later is a number now. The others are reported.
    pub(super) fn settle_values(&mut self, kernel: &Kernel) -> bool {
        let mut is_known = true;
        for (_, value, location) in &kernel.given {
            if let Operand::Later(expression) = *value
                && let Err(fault) = self.final_number(expression)
            {
                self.error_at(location, fault);
                is_known = false;
            }
        }
        is_known
    }

    /// Fills in the descriptors whose values came later.
    pub fn finish_kernels(&mut self) {
        for (position, kernel) in std::mem::take(&mut self.kernels.waiting) {
            if let Some(descriptor) = self.settle_values(&kernel).then(|| self.descriptor(&kernel, None))
                && let Some(bytes) = self.bytes_at(position, Descriptor::SIZE)
            {
                bytes.copy_from_slice(&descriptor.0);
            }
        }
        self.finish_kernel_codes();
    }
}
