//! Instruction statements: the codec reads them, and asks here for their expressions.

use gfxasm_isa::{Codec, Expressions, Family, FixupKind, ParseError, Parsed, Value};

use crate::SourceInstruction;
use crate::assembler::Assembler;
use crate::assembler::repeats::Repeat;
use crate::assembler::sections::{Field, GapKind, Position};
use crate::diagnostic::{Fault, Outcome, suggestion};
use crate::expressions::expression::{Expression, TypedOperand};
use crate::read::cursor::Cursor;
use crate::read::words::word_length;

/// The expressions of one instruction.
struct Operands<'a, 'b> {
    assembler: &'a mut Assembler<'b>,
    /// Where the instruction starts in its statement.
    start: usize,
    /// Those that are no numbers: where each starts, whether it is primary, where it ends, and the expression.
    later: Vec<(usize, bool, usize, Expression)>,
    /// Those that count registers: where each starts, its value and where it ends.
    counts: Vec<(usize, Value, usize)>,
    /// Why the last one that failed did so.
    fault: Option<Fault>,
}

impl Expressions for Operands<'_, '_> {
    fn evaluate(&mut self, text: &[u8], start: usize, primary: bool) -> Result<(Value, usize), ParseError> {
        // Reading `.` a second time would make a second label.
        if let Some(index) = self.later.iter().position(|read| (read.0, read.1) == (start, primary)) {
            return Ok((Value::Symbolic(index as u32), self.later[index].2));
        }
        // By the time that another encoding is tried, later operands may have raised a count.
        if let Some(&(_, value, end)) = self.counts.iter().find(|read| read.0 == start) {
            return Ok((value, end));
        }
        let mut cursor = Cursor { text, at: start };
        self.assembler.statement_start += self.start;
        let operand = self.assembler.typed_operand(&mut cursor, primary);
        self.assembler.statement_start -= self.start;
        match operand {
            Ok(TypedOperand::Number(number)) => {
                let value = number.float().map_or(Value::Absolute(number.bits), Value::Float);
                if std::mem::take(&mut self.assembler.seen.register_count) {
                    self.counts.push((start, value, cursor.at));
                }
                Ok((value, cursor.at))
            }
            Ok(TypedOperand::Later(expression)) => {
                self.later.push((start, primary, cursor.at, expression));
                Ok((Value::Symbolic(self.later.len() as u32 - 1), cursor.at))
            }
            Err(fault) => {
                let fault = self.fault.insert(fault);
                Err(ParseError::new(fault.0.span.clone(), fault.0.message.as_str()))
            }
        }
    }

    fn note_registers(&mut self, next_free: [u16; 3]) {
        // A count that cannot be raised is reported once the instruction has been read.
        let _ = self.assembler.cover_registers(next_free, self.start);
    }

    fn wants_hints(&self) -> bool {
        self.assembler.gives_hints()
    }
}

impl Assembler<'_> {
    /// `text` starts at offset `start` of the statement.
    #[inline]
    pub fn instruction(&mut self, text: &[u8], start: usize) -> Outcome {
        let codec = self.codec(start)?;
        (self.seen.symbol, self.seen.register_count) = (false, false);
        let mut operands = Operands { assembler: self, start, later: Vec::new(), counts: Vec::new(), fault: None };
        let outcome = codec.parse(text, &mut operands);
        let Operands { later, fault, .. } = operands;
        let parsed = match &outcome {
            Ok(parsed) => parsed,
            Err(error) => {
                // An unknown mnemonic may be a mistyped macro, whose body would have defined symbols.
                self.refused_instructions += usize::from(error.span().start > 0);
                return Err(match fault.filter(|fault| fault.0.message == error.message()) {
                    Some(mut fault) => {
                        fault.0.span = start + fault.0.span.start..start + fault.0.span.end;
                        fault
                    }
                    None => self.explain(error, &codec, text, start, &later),
                });
            }
        };
        self.cover_registers(parsed.next_free, start)?;
        for warning in &parsed.warnings {
            self.warning(Fault::from_instruction(warning, start));
        }
        let symbolic = parsed.fixup.map(|fixup| later[fixup.expression as usize].3);
        if self.options.listing.is_some() {
            self.list_parsed(&codec, parsed, symbolic);
        }
        if self.options.debug_lines {
            self.note_own_line();
        }
        self.place_row();
        let position = self.position();
        if self.placement.bars_repeats {
            self.check_placement(start);
        }
        if self.options.record_instructions {
            self.record(&codec, parsed, text, start, position);
        }
        let out = self.out();
        for word in parsed.instruction.words() {
            out.extend_from_slice(&word.to_le_bytes());
        }
        if !self.watch_for_getpc(&parsed.instruction) && !self.seen.symbol && parsed.warnings.is_empty() {
            self.repeats.keep(text.len(), parsed.instruction.words(), parsed.next_free);
        }
        if let Some((fixup, value)) = parsed.fixup.zip(symbolic) {
            let field = match fixup.kind {
                FixupKind::Branch => Field::Branch,
                FixupKind::Literal64 => Field::Literal { size: 8, reading: fixup.reading },
                _ => Field::Literal { size: 4, reading: fixup.reading },
            };
            let position = Position { offset: position.offset + u64::from(fixup.offset), ..position };
            self.add_fixup(position, field, value, start + fixup.at);
            if field == Field::Branch && parsed.instruction.family() == Family::Sopp {
                self.mind_branch_distance(value, start);
                if parsed.warnings.is_empty() {
                    self.repeats.keep_branch(text, fixup.at, parsed.instruction.words());
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn repeat_instruction(&mut self, repeat: &Repeat) -> Outcome {
        self.cover_registers(repeat.next_free, 0)?;
        self.place_row();
        // A copy of fixed size needs no call.
        let out = self.out();
        let end = out.len() + usize::from(repeat.size);
        out.extend_from_slice(&repeat.code);
        out.truncate(end);
        Ok(())
    }

    /// Emits a branch to a `.L` label, if one with this mnemonic was read before. The cursor is after the mnemonic.
    #[inline]
    pub fn repeat_branch(&mut self, start: usize, mut cursor: Cursor) -> bool {
        let (label, at) = (cursor.rest(), cursor.at);
        if !label.starts_with(b".L") || word_length(label) < label.len() || label.contains(&b'@') {
            return false;
        }
        let Some(word) = self.repeats.find_branch(&cursor.text[start..], at - start) else { return false };
        let Some(target) = self.label_operand(label, at) else { return false };
        self.place_row();
        self.add_fixup(self.position(), Field::Branch, target, at);
        self.out().extend_from_slice(&word);
        self.mind_branch_distance(target, start);
        true
    }

    /// gfx101x mishandles one distance.
    fn mind_branch_distance(&mut self, target: Expression, at: usize) {
        if matches!(self.processor().version(), (10, 1, _)) {
            self.add_gap(GapKind::AfterBranch { target }, at);
        }
    }

    #[inline]
    fn cover_registers(&mut self, used: [u16; 3], at: usize) -> Outcome {
        let known = self.register_counts.0;
        if used[0] > known[0] || used[1] > known[1] || used[2] > known[2] {
            self.count_registers(used, at)
        } else {
            Ok(())
        }
    }

    /// Says which symbol kept the operand at fault from being a number, or which processors take the text.
    #[cold]
    fn explain(
        &mut self,
        error: &ParseError,
        codec: &Codec,
        text: &[u8],
        start: usize,
        later: &[(usize, bool, usize, Expression)],
    ) -> Fault {
        let fault = Fault::from_instruction(error, start);
        let span = error.span();
        let culprit = later.iter().find(|read| read.0 <= span.end && span.start < read.2);
        let name = Cursor::new(text).word().filter(|name| self.gives_hints() && !Codec::is_mnemonic(name));
        let hint = culprit.and_then(|read| self.why_no_number(read.3));
        let hint = hint.or_else(|| suggestion(name?, self.macros.names())).or_else(|| {
            let is_worth_it = self.gives_hints() && error.hint().is_none();
            let mut operands = Operands { assembler: self, start, later: Vec::new(), counts: Vec::new(), fault: None };
            is_worth_it.then(|| codec.advise(text, &mut operands))?
        });
        match hint {
            Some(hint) if error.hint().is_none() => fault.hint(hint),
            _ => fault,
        }
    }

    fn record(&mut self, codec: &Codec, parsed: &Parsed, text: &[u8], start: usize, position: Position) {
        let (location, own) = (self.location(0), self.location(start));
        let frames = std::iter::once(&self.frame).chain(self.outer_frames.iter().rev());
        let calls = std::iter::successors(Some(&own).filter(|_| self.options.record_spots), |at| at.parent());
        let spots = calls.zip(frames).map(|(at, frame)| at.spot(frame.produced_before)).collect();
        let (file, line) = location.outermost_call().file_and_line();
        let instruction = SourceInstruction {
            section: self.section_of(position),
            offset: 0,
            size: parsed.instruction.size(),
            file,
            line,
            allowed: location.allowed(&location),
            text: String::from_utf8_lossy(text).into_owned(),
            uses_symbols: self.seen.symbol,
            target: codec.target(),
            spots,
        };
        self.instructions.push((position, instruction));
    }
}
