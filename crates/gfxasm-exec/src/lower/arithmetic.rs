//! Lowers an operation that is a function of one lane: finds its formula, and wires its operands and modifiers to it.

use gfxasm_isa::{
    Feature, Half, Modifier, Operation, Pipe, Place, RegisterFile, Role, Type, TypedOperand, Unit, Wave as Width,
};

use super::Lowering;
use crate::fault::{Outcome, illegal, lacks};
use crate::lanes::{Permutation, patterns};
use crate::quick;
use crate::semantics::{self, Conditions, Conversion, Mode};
use crate::step::{Step, step};
use crate::wave::arithmetic::{Arithmetic, Finish, Wiring};
use crate::wave::operand::{Destination, Field, Index, Origin, Rest, Source};
use crate::wave::{lanes_of, slot, spare};

/// SDWA's selector of a whole register.
const DWORD: i64 = 6;

pub(super) fn half_field(half: Half) -> Field {
    Field { first: if half == Half::High { 16 } else { 0 }, count: 16 }
}

fn selected_field(selector: i64) -> Outcome<Option<Field>> {
    match selector as u32 {
        byte @ 0..4 => Ok(Some(Field { first: 8 * byte, count: 8 })),
        half @ 4..6 => Ok(Some(Field { first: 16 * (half - 4), count: 16 })),
        _ if selector == DWORD => Ok(None),
        _ => illegal("an SDWA selector has a reserved value"),
    }
}

impl Lowering<'_> {
    pub(super) fn arithmetic(&self, steps: &mut Vec<Step>) -> Outcome {
        if let Some(step) = self.wide()? {
            steps.push(step);
            return Ok(());
        }
        let mut first = self.plan()?;
        let Some(view) = self.view.second() else {
            steps.extend(self.ready(first));
            return Ok(());
        };
        if self.machine.codec.target().wave() == Width::W64 {
            return illegal("a wave of 64 lanes cannot run a dual instruction");
        }
        let other = Lowering { view, ..*self };
        let second = other.plan()?;
        // Both halves read before either writes, so a result that the second half reads waits in a spare register.
        let result = first.wiring.result.filter(|result| {
            let words = |origin: Origin, is_wide| (0..=u16::from(is_wide)).map(move |word| origin.word(word));
            let mut read = second.wiring.sources.iter().flat_map(|source| words(source.origin, source.is_wide));
            read.any(|read| words(result.origin, result.is_wide).any(|written| written == read))
        });
        let Some(result) = result else {
            steps.extend(self.ready(first).into_iter().chain(other.ready(second)));
            return Ok(());
        };
        let held = Origin::Vector(spare::RESULT);
        first.wiring.result = Some(Destination { origin: held, ..result });
        let delivered = crate::step::wave_step(move |wave| {
            lanes_of(wave.exec()).for_each(|lane| result.write(wave, lane, held.read(wave, lane, true)));
        });
        steps.extend(self.ready(first).into_iter().chain(other.ready(second)).chain([delivered]));
        Ok(())
    }

    /// Whether it has one result for the whole wave.
    pub(super) fn is_scalar(&self) -> bool {
        let result = self.view.operand(Role::Result).map(|result| self.origin(&result));
        Unit::of(self.instruction) == Unit::Scalar || matches!(result, Some(Ok(Origin::Scalar(_))))
    }

    fn ready(&self, general: Arithmetic) -> Vec<Step> {
        let (operation, host) = (self.view.operation(), self.machine.host);
        if self.is_scalar() {
            let quick = host.and_then(|_| quick::scalar::lower(operation, &general.wiring));
            return vec![quick.unwrap_or_else(|| step(move |wave, _| general.run_scalar(wave)))];
        }
        let quick = match host.filter(|_| !self.view.is_set(Modifier::Clamp)) {
            Some(host) => quick::vector::lower(host, operation, &self.conditions(), general),
            None => Err(general),
        };
        quick.unwrap_or_else(|general| vec![step(move |wave, _| general.run(wave, wave.exec()))])
    }

    pub(super) fn conditions(&self) -> Conditions {
        let type_of = |index: u8| match self.view.operand(Role::Source(index)).map_or(Type::B32, |source| source.ty) {
            Type::Iu8 => [Type::U8, Type::I8][self.modifier(Modifier::NegLo) as usize >> index & 1],
            Type::Iu4 => [Type::U4, Type::I4][self.modifier(Modifier::NegLo) as usize >> index & 1],
            ty => ty,
        };
        Conditions {
            mode: self.mode,
            saturates: self.view.is_set(Modifier::Clamp),
            truth_table: self.modifier(Modifier::Bitop3) as u8,
            sources: [0, 1, 2].map(type_of),
        }
    }

    fn plan(&self) -> Outcome<Arithmetic> {
        let operation = self.view.operation();
        let Some(formula) = semantics::formula(operation, &self.conditions()) else { return self.lacks_operation() };
        let result = self.view.operand(Role::Result);
        let is_added = |result: &TypedOperand| result.is_read || matches!(operation, Operation::MoveIf(_));
        let named = self.view.operands().filter(|operand| matches!(operand.role, Role::Source(_)));
        let mut sources = [Source::plain(Origin::Constant(0), false); 3];
        let mut high = sources;
        for (index, operand) in named.chain(result.filter(is_added)).enumerate().take(3) {
            (sources[index], high[index]) = self.source(index, &operand)?;
        }
        let is_packed = result.is_some_and(|result| result.ty != result.ty.element())
            && !matches!(operation, Operation::PackFloats | Operation::PackTruncated | Operation::MovePair);
        let (flag_source, flag_results) = self.flags()?;
        let mut wiring = Wiring {
            sources,
            high: result.filter(|_| is_packed).map(|result| (high, result.ty.element().bits())),
            flag_source,
            result: result.map(|result| self.destination(&result)).transpose()?,
            flag_results,
            finish: result.and_then(|result| self.finish(&result)),
            permutation: self.dpp()?.map(Box::new),
            rows: self.rows(),
        };
        if let Some(conversion) = Conversion::of(operation) {
            self.choose_parts(conversion, &mut wiring)?;
        }
        Ok(Arithmetic { formula, wiring })
    }

    /// The inline float of a pair of `bf16` is an `f32`, whose high half is the `bf16`.
    pub(super) fn origin_of_pair(&self, operand: &TypedOperand) -> Outcome<Origin> {
        match (operand.ty.element(), operand.place) {
            (Type::Bf16, Place::Inline(bits @ 65..0x1_0000)) => Ok(Origin::Constant(bits << 16)),
            _ => self.origin(operand),
        }
    }

    /// The source as a whole or for the low element, and for the high element.
    fn source(&self, index: usize, operand: &TypedOperand) -> Outcome<(Source, Source)> {
        let element = operand.ty.element();
        let sign = |is_set: bool| u64::from(is_set) << (element.bits().min(64) - 1);
        let item = |list, default: i64| self.view.modifier(list).unwrap_or(default) >> index & 1 != 0;
        let selector = [Modifier::Src0Sel, Modifier::Src1Sel].get(index).and_then(|&it| self.view.modifier(it));
        let mut source = Source {
            index: self.index(operand)?,
            field: selector.map_or(Ok(operand.half.map(half_field)), selected_field)?,
            extends_sign: operand.sext && selector.is_some(),
            cleared: sign(operand.abs),
            flipped: sign(operand.neg),
            ..Source::plain(self.origin(operand)?, Self::is_wide(operand))
        };
        if element != operand.ty {
            source.origin = self.origin_of_pair(operand)?;
            // gfx125x gives both elements the first word of a scalar.
            let is_repeated =
                element.bits() == 32 && self.has(Feature::Gfx1250) && !matches!(source.origin, Origin::Vector(_));
            let part = |is_high: bool, is_negated: bool| Source {
                field: Some(Field {
                    first: element.bits() * u32::from(is_high && !is_repeated),
                    count: element.bits(),
                }),
                flipped: source.flipped ^ sign(is_negated && element.is_float()),
                ..source
            };
            let low = part(item(Modifier::OpSel, 0), item(Modifier::NegLo, 0));
            return Ok((low, part(item(Modifier::OpSelHi, 7), item(Modifier::NegHi, 0))));
        }
        match self.view.operation() {
            Operation::Dot(..) if index < 2 && element.bits() == 16 => {
                if let Some(selects) = self.view.modifier(Modifier::OpSelHi) {
                    source.field = Some(Field { first: 16 * u32::from(item(Modifier::OpSel, 0)), count: 16 });
                    source.high_half = Some(16 * (selects as u32 >> index & 1));
                } else if let Place::Inline(bits) = operand.place {
                    source.origin = Origin::Constant((bits & 0xffff) * 0x1_0001);
                }
                let negated = |list| sign(item(list, 0) && element.is_float());
                source.flipped =
                    (source.flipped * 0x1_0001) ^ negated(Modifier::NegLo) ^ negated(Modifier::NegHi) << 16;
                source.cleared *= 0x1_0001;
            }
            Operation::Dot(..) if index == 2 && element.is_float() => {
                source.flipped ^= sign(item(Modifier::NegLo, 0));
                source.cleared |= sign(item(Modifier::NegHi, 0));
            }
            Operation::AlignBits | Operation::AlignBytes if operand.half.is_none() && item(Modifier::OpSel, 0) => {
                source.field = Some(half_field(Half::High));
            }
            _ => {}
        }
        Ok((source, source))
    }

    fn destination(&self, result: &TypedOperand) -> Outcome<Destination> {
        let field = match self.view.modifier(Modifier::DstSel) {
            Some(selector) => {
                let rests = [Rest::Zeroed, Rest::Signed, Rest::Kept];
                let Some(&rest) = rests.get(self.modifier(Modifier::DstUnused) as usize) else {
                    return illegal("dst_unused has a reserved value");
                };
                selected_field(selector)?.map(|field| (field, rest))
            }
            None if matches!(self.view.operation(), Operation::PackShifted(_)) => {
                Some((Field { first: 2 * (self.modifier(Modifier::OpSel) as u32 & 8), count: 16 }, Rest::Kept))
            }
            None => result.half.map(|half| (half_field(half), Rest::Kept)),
        };
        Ok(Destination {
            origin: self.origin(result)?,
            is_wide: Self::is_wide(result),
            index: self.index(result)?,
            field,
        })
    }

    /// What M0 adds to the number of an operand's register.
    pub(super) fn index(&self, operand: &TypedOperand) -> Outcome<Option<Index>> {
        let Some(range) = operand.place.registers() else { return Ok(None) };
        let (is_result, bits) = (operand.role == Role::Result, |first, count| Field { first, count });
        let (field, switch) = match self.view.operation() {
            Operation::MoveFromIndexed(_) if !is_result => (bits(0, 32), None),
            Operation::MoveToIndexed(_) if is_result => (bits(0, 32), None),
            Operation::MoveIndexed => (bits(0, 32), None),
            Operation::MoveIndexedApart | Operation::SwapIndexed => (bits(16 * u32::from(is_result), 10), None),
            _ if self.mode.bits & Mode::INDEXES == 0 || self.has(Feature::Gfx10) => return Ok(None),
            _ if !matches!(range.file, RegisterFile::Vector | RegisterFile::Accumulator) => return Ok(None),
            _ => (bits(0, 8), Some(if let Role::Source(index) = operand.role { 12 + u32::from(index) } else { 15 })),
        };
        Ok(Some(Index { field, switch, room: self.machine.registers.locate(range)?.1 }))
    }

    /// The mask or SCC that is read, and those that are written.
    fn flags(&self) -> Outcome<(Option<u8>, [Option<u8>; 2])> {
        let named = |role| self.view.operand(role).map(|_| self.slot(role)).transpose();
        let (mut source, mut results) = (named(Role::Mask)?, [named(Role::MaskResult)?, None]);
        let takes_mask = matches!(self.view.operation(), Operation::Select(_) | Operation::DivideFma(_));
        self.machine.codec.accesses(self.instruction, &mut |access| {
            let is_read = access.action == gfxasm_isa::Action::Read;
            match access.registers.file {
                _ if access.operand.is_some() => {}
                RegisterFile::Scc if is_read => source = Some(slot::SCC),
                RegisterFile::Vcc if is_read && takes_mask => source = source.or(Some(slot::VCC)),
                RegisterFile::Scc => results[0] = Some(slot::SCC),
                RegisterFile::Exec if !is_read => results[usize::from(results[0].is_some())] = Some(slot::EXEC),
                _ => {}
            }
        });
        Ok((source, results))
    }

    fn finish(&self, result: &TypedOperand) -> Option<Finish> {
        let float = self.mode.float(result.ty)?;
        // Before gfx12, `omod` needs IEEE clear and denormal results flushed, as an `f32` transcendental's always are.
        let flushes =
            float.flushes_results || result.ty == Type::F32 && Pipe::of(self.instruction) == Pipe::Transcendental;
        let is_pair = result.ty.bits() == 32 && result.ty != result.ty.element()
            || matches!(self.view.operation(), Operation::PackConverted(..) | Operation::PackRandom(..));
        let scales = !is_pair && (self.mode.is_fixed() || !self.mode.is_ieee() && flushes);
        let factor = [None, Some(2.0), Some(4.0), Some(0.5)][self.modifier(Modifier::Omod) as usize].filter(|_| scales);
        let (clamps, width) = (self.view.is_set(Modifier::Clamp), if is_pair { 32 } else { result.ty.bits() });
        (clamps || factor.is_some()).then_some(Finish {
            float,
            width,
            factor,
            clamps,
            clamps_nans: self.mode.clamps_nans(),
        })
    }

    fn dpp(&self) -> Outcome<Option<Permutation>> {
        let reads_inactive = self.view.is_set(Modifier::Fi);
        if let Some(selects) = self.view.modifier(Modifier::Dpp8) {
            return Ok(Some(Permutation {
                reads_inactive,
                ..Permutation::new(|lane| Some(patterns::dpp8(selects as usize, lane)))
            }));
        }
        let Some(control) = self.view.modifier(Modifier::Dpp).map(|control| control as usize) else { return Ok(None) };
        if !patterns::is_dpp_control(control, self.processor) {
            return lacks(format_args!("the DPP control {control:#x}, which {} does not define", self.processor));
        }
        Ok(Some(Permutation {
            enabled: patterns::dpp16_lanes(
                self.modifier(Modifier::RowMask) as u64,
                self.modifier(Modifier::BankMask) as u64,
            ),
            reads_inactive,
            reads_zero: self.view.is_set(Modifier::BoundCtrl),
            ..Permutation::new(|lane| patterns::dpp16(control, lane))
        }))
    }
}
