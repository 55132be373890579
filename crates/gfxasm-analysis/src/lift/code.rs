//! Lifted instructions, with labels in place of distances.

use std::io::{self, Write};
use std::iter::Peekable;

use gfxasm_code::flow::HighBits;
use gfxasm_code::program::NOP;
use gfxasm_code::{Form, Place, Reference, Region, Step, spelling};
use gfxasm_isa::{Codec, Control, Instruction, IntegersOnly};
use gfxasm_object::relocation;

use super::links::{Link, Referent};
use super::runs::put_run;
use super::writer::{Manner, Writer};
use crate::source;
use crate::source::labels::Mark;

/// `@rel32@lo` and its kin, for a relocation that can stand in a literal of this size.
pub fn specifier(kind: u32, size: u8) -> Option<String> {
    relocation::specifier(kind).filter(|_| relocation::size(kind) == Some(size.into())).map(|name| format!("@{name}"))
}

/// `+4`, `-4` or nothing.
fn signed(number: i64) -> String {
    if number == 0 { String::new() } else { format!("{number:+}") }
}

impl Writer<'_, '_> {
    /// `symbol+addend`, with a specifier after the symbol.
    pub fn link_text(&self, link: &Link, specifier: &str) -> String {
        match link.referent {
            Referent::Symbol(index) => {
                format!("{}{specifier}{}", self.plan.labels.names.spelt(index), signed(link.addend))
            }
            Referent::Inside { symbol, start, place } => {
                let [start, place] = [start, place].map(|place| self.plan.labels.name(place));
                format!("{}{specifier}+({place}-{start}){}", self.plan.labels.names.spelt(symbol), signed(link.addend))
            }
            Referent::Label(place) => format!("{}{specifier}{}", self.plan.labels.name(place), signed(link.addend)),
            Referent::Nothing => link.addend.to_string(),
        }
    }

    /// The label of the place that a sum or a table's entries count from.
    pub fn base_label(&self, section: usize, base: u64) -> String {
        let object = self.plan.program.object();
        if self.manner.is_portable() || !self.plan.bases.contains(&(section, base)) {
            self.plan.labels.name((section, base))
        } else if object.is_relocatable() {
            format!(".Lpc{section}_{base:x}")
        } else {
            format!(".Lpc{:x}", object.sections()[section].address + base)
        }
    }

    /// The program counter that a step's constant is added to. `s_add_pc_i64` counts from its own end.
    fn base(&self, section: usize, step: &Step, base: u64) -> String {
        let is_own_end = base == step.end() && !self.manner.is_portable();
        if is_own_end { format!("(.+{})", step.bytes.len()) } else { self.base_label(section, base) }
    }

    /// A relocation counts from its field and a sum from its base. Stating the gap lets lines be added between them.
    fn gap(&self, section: usize, step: &Step, ahead: u64, base: u64) -> String {
        format!("+(.+{ahead}-{})", self.base(section, step, base))
    }

    /// The expression for a reference's field. `None` where it has to stay a number.
    fn operand(
        &self,
        region: &Region,
        step: &Step,
        instruction: &Instruction,
        reference: &Reference,
    ) -> Option<String> {
        let place = self.plan.target_of(region, reference)?;
        let target = self.plan.labels.name(place);
        if reference.form == Form::Branch {
            let is_loop = place == (region.section, region.offset)
                && self.plan.loop_heads.contains(&place)
                && Control::of(instruction) != Control::Call;
            let target = if is_loop { self.plan.loop_label(place) } else { target };
            return source::takes_label(instruction, region.codec.target().processor()).then_some(target);
        }
        let base = self.base(region.section, step, reference.base);
        let gap = self.gap(region.section, step, 4, reference.base);
        let is_wide = instruction.literal()?.size == 8;
        let is_near = place.0 == region.section;
        Some(match reference.form {
            Form::Low { bias } if !is_near => {
                format!("{target}{}{gap}{}", if is_wide { "@rel64" } else { "@rel32@lo" }, signed(-bias))
            }
            Form::High if !is_near => format!("{target}@rel32@hi{gap}"),
            Form::Low { bias } => format!("{target}-{base}{}", signed(-bias)),
            Form::High => format!("({target}-{base})>>32"),
            Form::NegatedLow => format!("{base}-{target}"),
            Form::NegatedHigh => format!("({base}-{target})>>32"),
            _ => return None,
        })
    }

    /// Writes the step's relocations as `.reloc`, but for one that its operand can state, which is given.
    fn relocated_operand(&mut self, section: usize, step: &Step) -> io::Result<Option<String>> {
        let mut operand = None;
        for (&(_, offset), links) in self.plan.links.range((section, step.offset)..(section, step.end())) {
            for link in links {
                let ahead = offset - step.offset;
                let literal = step
                    .decoded
                    .ok()
                    .and_then(|instruction| instruction.literal())
                    .filter(|literal| u64::from(literal.offset) == ahead);
                let is_named = operand.is_none() && !matches!(link.referent, Referent::Nothing);
                let gap = link.base.map_or(String::new(), |base| self.gap(section, step, ahead, base));
                let is_branch = link.kind == relocation::REL16
                    && ahead == 0
                    && step.branch().is_some()
                    && matches!(link.referent, Referent::Label(place) if place.0 != section);
                match literal.and_then(|literal| specifier(link.kind, literal.size)).filter(|_| is_named) {
                    Some(specifier) => operand = Some(self.link_text(link, &specifier) + &gap),
                    None if is_branch && is_named => operand = Some(self.link_text(link, "")),
                    None => self.raw_relocation(link, ahead, &gap)?,
                }
            }
        }
        Ok(operand)
    }

    pub fn raw_relocation(&mut self, link: &Link, ahead: u64, gap: &str) -> io::Result<()> {
        let name = relocation::name(link.kind)
            .ok_or_else(|| super::error(format_args!("relocation type {} is not known", link.kind)))?;
        writeln!(self.out, "\t.reloc .{}, {name}, {}{gap}", signed(ahead as i64), self.link_text(link, ""))
    }

    /// In order, the offsets in a function at which a line needs more than its instruction's text.
    fn landmarks(&self, index: usize) -> Vec<u64> {
        let (plan, region) = (self.plan, &self.plan.program.regions()[index]);
        // A relocation that starts before the function can reach into it.
        let places = (region.section, region.offset.saturating_sub(7))..=(region.section, region.end());
        let mut offsets: Vec<_> = plan.labels.marks.range(places.clone()).map(|(place, _)| place.1).collect();
        offsets.extend(plan.references[index].iter().map(|reference| reference.site));
        offsets.extend(plan.inner_targets[index].iter().chain(&plan.dead_ends[index]));
        offsets.extend(plan.remarks[index].above.iter().chain(&plan.remarks[index].beside).map(|remark| remark.0));
        offsets.extend(plan.links.range(places.clone()).flat_map(|(place, _)| [0, 4, 7].map(|byte| place.1 + byte)));
        offsets.extend(plan.bases.range(places.clone()).map(|place| place.1.saturating_sub(1)));
        offsets.extend(plan.one_sided.range(places).map(|(place, _)| place.1));
        offsets.sort();
        offsets
    }

    pub fn code(&mut self, index: usize) -> io::Result<()> {
        let (plan, region) = (self.plan, &self.plan.program.regions()[index]);
        let (section, references) = (region.section, &plan.references[index]);
        let high_bits = HighBits::of_steps(region);
        let has_links = plan.links.range((section, region.offset)..(section, region.end())).next().is_some();
        let mut bases = plan.bases.range((section, region.offset + 1)..(section + 1, 0)).map(|place| place.1);
        let mut next_base = bases.next();
        let mut found = references.iter().peekable();
        let remarks = &plan.remarks[index];
        let [mut above, mut beside] = [&remarks.above, &remarks.beside].map(|remarks| remarks.iter().peekable());
        let mut marks = plan.labels.marks.range((section, region.offset)..(section + 1, 0)).peekable();
        let mut targets = plan.inner_targets[index].iter().copied().peekable();
        let (mut next_mark, mut resume, mut is_reached) = (region.offset, 0, true);
        let has_runs = self.manner == Manner::Hasty && high_bits.is_empty();
        let mut landmarks = if has_runs { self.landmarks(index) } else { Vec::new() }.into_iter().peekable();
        let mut at = region.offset;
        for number in 0.. {
            if has_runs && is_reached {
                while landmarks.next_if(|&offset| offset < at).is_some() {}
                let (code, end) = (&region.bytes[(at - region.offset) as usize..], landmarks.peek().copied());
                let length = end.map_or(code.len(), |end| code.len().min((end - at) as usize));
                at += put_run(self.out, &region.codec, code, length)? as u64;
            }
            let Some(step) = region.step_at(at) else { break };
            at = step.end();
            if step.offset < resume {
                continue;
            }
            if next_mark < step.end() {
                next_mark = self.labels_before(section, &step, &mut marks, &mut targets)?;
            }
            while let Some((_, remark)) = above.next_if(|remark| remark.0 <= step.offset) {
                writeln!(self.out, "\t// {remark}")?;
            }
            if !is_reached
                && step.bytes == NOP.to_le_bytes()
                && self.is_left_to_alignment(section, step.offset, next_mark)
            {
                resume = next_mark;
                continue;
            }
            // A table in the code is written as data, whatever its words decode to.
            if let Some([link]) = plan.links.get(&(section, step.offset)).filter(|_| has_links).map(Vec::as_slice)
                && let Some((size, value)) =
                    self.as_data(section, link).filter(|data| data.0 == step.bytes.len() as u64)
            {
                writeln!(self.out, "\t{} {value}", if size == 8 { ".quad" } else { ".long" })?;
                found.next_if(|reference| reference.site == step.offset);
                continue;
            }
            let reference = found.next_if(|reference| reference.site == step.offset);
            let mut operand = if has_links { self.relocated_operand(section, &step)? } else { None };
            let Ok(instruction) = &step.decoded else {
                self.out.put("\t");
                spelling::put_undecoded(self.out, &step)?;
                self.out.end_line()?;
                continue;
            };
            if let Some(reference) = reference.filter(|_| operand.is_none()) {
                operand = self.operand(region, &step, instruction, reference);
                if operand.is_none() {
                    self.keep_distance(region, &step, reference)?;
                }
            }
            if !plan.one_sided.is_empty() {
                self.keep_side(region, &step, reference)?;
            }
            let codec = high_bits.get(number).map(|bits: &HighBits| bits.apply(region.codec));
            self.instruction(&step, instruction, codec.as_ref().unwrap_or(&region.codec), operand.as_deref())?;
            while let Some((offset, remark)) = beside.next_if(|remark| remark.0 <= step.offset) {
                (*offset == step.offset).then(|| write!(self.out.text, " // {remark}")).transpose()?;
            }
            self.out.end_line()?;
            let control = Control::of(instruction);
            if next_base == Some(step.end()) {
                if !self.manner.is_portable() && control == Control::Next {
                    writeln!(self.out, "\t.gfxasm_pc {}", self.base_label(section, step.end()))?;
                }
                next_base = bases.next();
            }
            is_reached = control.continues();
        }
        Ok(())
    }

    /// Writes the marks and the inner targets up to a step's end, and gives the offset of the next.
    fn labels_before<'m>(
        &mut self,
        section: usize,
        step: &Step,
        marks: &mut Peekable<impl Iterator<Item = (&'m Place, &'m Mark)>>,
        targets: &mut Peekable<impl Iterator<Item = u64>>,
    ) -> io::Result<u64> {
        let size = self.plan.program.object().sections()[section].size;
        loop {
            let next_mark = marks.peek().map_or(size, |(place, _)| place.1);
            if let Some(offset) = targets.next_if(|&offset| offset < next_mark.min(step.end())) {
                self.plan.labels.put_made_up(self.out, (section, offset), offset - step.offset)?;
            } else if let Some((&place, mark)) = marks.next_if(|(place, _)| place.1 < step.end()) {
                self.mark(place, mark, step.offset)?;
            } else {
                return Ok(targets.peek().map_or(next_mark, |&offset| offset.min(next_mark)));
            }
        }
    }

    /// Whether the bytes up to a mark are what its own alignment puts there.
    fn is_left_to_alignment(&self, section: usize, start: u64, mark: u64) -> bool {
        let align = self.plan.labels.marks.get(&(section, mark)).map_or(0, |mark| mark.align);
        let bytes = self.plan.program.object().sections()[section].data.get(start as usize..mark as usize);
        mark - start < 1 << align && bytes.is_some_and(|bytes| bytes.chunks(4).all(|word| word == NOP.to_le_bytes()))
    }

    /// For an instruction whose field cannot follow its target.
    fn keep_distance(&mut self, region: &Region, step: &Step, reference: &Reference) -> io::Result<()> {
        let Some(place) = self.plan.target_of(region, reference) else { return Ok(()) };
        let (from, offset) = match reference.form {
            Form::Branch => (".".to_owned(), reference.site),
            _ => (self.base(region.section, step, reference.base), reference.base),
        };
        let address = region.address + (reference.site - region.offset);
        self.warnings.push(format!(
            "the instruction at {address:#x} cannot follow its target, so the code between them must keep its size"
        ));
        self.keep(&format!("{}-{from}", self.plan.labels.name(place)), place.1.wrapping_sub(offset) as i64)
    }

    /// For a sum whose high half is an inline 0 or -1, which has no room for an expression.
    fn keep_side(&mut self, region: &Region, step: &Step, reference: Option<&Reference>) -> io::Result<()> {
        let Some(&goes_back) = self.plan.one_sided.get(&(region.section, step.offset)) else { return Ok(()) };
        let link = self.plan.links.get(&(region.section, step.offset + 4)).and_then(|links| links.first());
        let ends = match reference {
            Some(reference) if reference.form == Form::Fixed => None,
            Some(reference) => self.plan.target_of(region, reference).map(|place| (place, reference.base)),
            None => link.and_then(|link| link.referent.place().zip(link.base)),
        };
        // Sections keep their order.
        let Some((place, base)) = ends.filter(|(place, _)| place.0 == region.section) else { return Ok(()) };
        let (target, base) = (self.plan.labels.name(place), self.base(region.section, step, base));
        let (first, second) = if goes_back { (target, base) } else { (base, target) };
        writeln!(self.out, "{}.gfxasm_order {first}, {second}", if self.manner.is_portable() { "// " } else { "" })
    }

    /// One line, without its end.
    fn instruction(
        &mut self,
        step: &Step,
        instruction: &Instruction,
        codec: &Codec,
        operand: Option<&str>,
    ) -> io::Result<()> {
        self.out.put("\t");
        let start = self.out.text.len();
        if let Manner::Portable(llvm) = &self.manner {
            Codec::new(codec.target(), llvm.dialect()).print(instruction, &mut self.out.text);
            let reread = llvm.parse(&self.out.text[start..], &mut IntegersOnly);
            self.out.text.truncate(start);
            if !reread.is_ok_and(|parsed| parsed.instruction.words() == instruction.words()) {
                return self.as_words(step, instruction, codec, operand);
            }
        }
        let codec = if let Manner::Portable(llvm) = &self.manner { llvm } else { codec };
        self.out.put_instruction(codec, instruction, operand.unwrap_or_default().as_bytes());
        Ok(())
    }

    /// An instruction that llvm-mc would not give back, with its text in a comment.
    fn as_words(
        &mut self,
        step: &Step,
        instruction: &Instruction,
        codec: &Codec,
        operand: Option<&str>,
    ) -> io::Result<()> {
        let word = instruction.words()[0];
        match (operand, instruction.literal()) {
            (Some(target), _) if instruction.branch_distance().is_some() => {
                write!(self.out.text, ".long {:#x} | (({target}-.-4)/4 & 0xffff)", word & !0xffff)?
            }
            (Some(value), Some(literal)) if literal.offset == 4 => {
                let value = value.replace("(.+4-", "(.-");
                write!(
                    self.out.text,
                    ".long {word:#010x}\n\t{} {value}",
                    if literal.size == 8 { ".quad" } else { ".long" }
                )?;
            }
            _ => spelling::put_undecoded(self.out, step)?,
        }
        self.out.put(" // ");
        Codec::strict(codec.target()).print(instruction, &mut self.out.text);
        Ok(())
    }
}
