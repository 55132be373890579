//! Lowers a matrix product: reads its formats and modifiers, and lists where its elements are.

use gfxasm_isa::{Feature, MatrixShape, Modifier, Operation, Role, Type, Wave as Width};

use super::{Lowering, block};
use crate::fault::{Outcome, illegal, lacks};
use crate::matrix::layout::{Generation, Layout, Side, Spot, broadcast_block, permuted_lane};
use crate::matrix::summation::Summation;
use crate::matrix::{Element, Factor, Operand, Product, quick};
use crate::semantics::{Float, Mode, Rounding, Small};
use crate::step::{Step, step, wave_step};
use crate::wave::operand::Origin;

/// The code of 1 as a scale that is a power of 2.
const UNSCALED: u64 = 127;

/// A matrix instruction that is being lowered.
struct Matrices<'a> {
    lowering: &'a Lowering<'a>,
    layout: Layout,
    /// Those of A, B, C and D, as the operation names them.
    types: [Type; 4],
    /// How many elements share a scale.
    scaled_run: Option<usize>,
}

impl Lowering<'_> {
    /// `None` for an instruction of another kind.
    pub(super) fn matrix(&self) -> Outcome<Option<Step>> {
        let (shape, types, scaled_run): (MatrixShape, _, _) = match self.view.operation() {
            Operation::Matrix(shape, a, b, c, d) | Operation::SparseMatrix(shape, a, b, c, d) => {
                (shape, [a, b, c, d], None)
            }
            Operation::ScaledMatrix(shape, ty, run) => (shape, [ty, ty, Type::F32, Type::F32], Some(run as usize)),
            Operation::LoadMatrixScales => return Ok(Some(self.lone_scales())),
            _ => return Ok(None),
        };
        let is_sparse = matches!(self.view.operation(), Operation::SparseMatrix(..));
        let line_bits = (usize::from(shape.k) * types[0].bits() as usize) >> u8::from(is_sparse);
        let layout = Layout {
            generation: Generation::of(self.processor, types[0], line_bits),
            shape,
            is_wave64: self.machine.codec.target().wave() == Width::W64,
            is_sparse,
            is_mixed: types[0] == Type::F8f6f4,
        };
        let product = Box::new(Matrices { lowering: self, layout, types, scaled_run }.product()?);
        let short = if let Some(host) = self.machine.host { quick::lower(host, product) } else { Err(product) };
        Ok(Some(short.unwrap_or_else(|product| wave_step(move |wave| product.run(wave)))))
    }

    /// A load of scales and the product that takes them are decoded as one instruction. Scales last no longer than that.
    fn lone_scales(&self) -> Step {
        let (machine, next) = (*self.machine, self.next);
        step(move |_, around| {
            let next = block::fetch(&machine, around.memory, next).map(|next| machine.codec.view(&next).operation());
            match next {
                Ok(Operation::Matrix(_, Type::F8f6f4 | Type::Fp4, ..)) => {
                    lacks("a load of scales before a product, where the two are not one scaled instruction")
                }
                _ => Ok(()),
            }
        })
    }
}

impl Matrices<'_> {
    fn modifier(&self, modifier: Modifier) -> usize {
        self.lowering.modifier(modifier) as usize
    }

    /// A source's item of a list such as `neg_lo`.
    fn item(&self, list: Modifier, source: usize) -> bool {
        self.modifier(list) >> source & 1 != 0
    }

    fn is_cdna(&self) -> bool {
        self.layout.generation == Generation::Cdna
    }

    /// The lines of a strip.
    fn width(&self) -> usize {
        self.layout.lines(Side::B).min(16)
    }

    /// The block and the first line of each strip.
    fn strips(&self, side: Side) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (lines, width) = (self.layout.lines(side), self.width());
        (0..self.layout.blocks() * lines).step_by(width).map(move |line| (line / lines, line % lines))
    }

    /// `count` spots for each strip, from its block, its first line and their number.
    fn spots(&self, side: Side, count: usize, spot: impl Fn(usize, usize, usize) -> Spot) -> Vec<Spot> {
        let spot = &spot;
        self.strips(side).flat_map(|(block, line)| (0..count).map(move |k| spot(block, line, k))).collect()
    }

    fn product(&self) -> Outcome<Product> {
        self.refuse_undefined()?;
        let (mut tiles, mut places) = (Vec::new(), Vec::new());
        for (rows, (block, row)) in self.strips(Side::A).enumerate() {
            for (columns, (_, column)) in self.strips(Side::B).enumerate().filter(|(_, strip)| strip.0 == block) {
                tiles.push([rows, columns]);
                places.extend((row..row + self.width()).map(|row| (block, row, column)));
            }
        }
        let sums = |origin, ty: Type| {
            let bits = ty.bits() as usize;
            let is_high = self.layout.generation == Generation::Gfx11 && bits == 16 && self.item(Modifier::OpSel, 2);
            let spot = |&(block, row, column)| self.layout.sum(bits, block, row, column);
            let spots = places.iter().map(|place| spot(place).further(16 * usize::from(is_high)));
            Operand::new(origin, self.float(ty, false).map_or(Element::Integer(ty), Element::Wide), spots.collect())
        };
        let result = Origin::Vector(self.lowering.vector(Role::Result)?);
        let addend = Operand {
            is_absolute: self.item(Modifier::NegHi, 2),
            is_negated: [self.item(Modifier::NegLo, 2) || self.item(Modifier::Neg, 2); 2],
            ..sums(if self.layout.is_sparse { result } else { self.addend()? }, self.types[2])
        };
        let factors = [self.factor(Side::A)?, self.factor(Side::B)?];
        Ok(Product {
            width: self.width(),
            tiles,
            indices: self.layout.is_sparse.then(|| self.indices(&factors[0].elements)).transpose()?,
            summation: self.summation(&factors[0].elements),
            factors,
            addend,
            result: sums(result, self.types[3]),
        })
    }

    /// The manuals give these no meaning.
    fn refuse_undefined(&self) -> Outcome {
        let [cbsz, abid, blgp, neg_lo, neg_hi] =
            [Modifier::Cbsz, Modifier::Abid, Modifier::Blgp, Modifier::NegLo, Modifier::NegHi]
                .map(|it| self.modifier(it));
        let is_integer = !self.types[0].is_float();
        let what = match () {
            () if self.broadcasts() && cbsz != 0 && (1 << cbsz > self.layout.blocks() || abid >> cbsz != 0) => {
                "a broadcast of blocks that the product does not have"
            }
            () if self.types[0] == Type::F64 && !self.lowering.has(Feature::Gfx940) && cbsz | abid | blgp != 0 => {
                "a broadcast in a product of f64"
            }
            () if is_integer && (neg_lo >> 2 | neg_hi) != 0 => "neg_hi, or a negated C, in a product of integers",
            () if !is_integer && self.layout.generation == Generation::Gfx1250 && (neg_lo | neg_hi) & 3 != 0 => {
                "a negated A or B on this processor"
            }
            () if self.is_cdna() && self.lowering.mode.bits & Mode::INDEXES != 0 => {
                "a matrix product while s_set_gpr_idx_on is in force"
            }
            () => return Ok(()),
        };
        lacks(format_args!("{what}, which AMD leaves undefined"))
    }

    /// Whether `cbsz`, `abid` and `blgp` have their first meaning.
    fn broadcasts(&self) -> bool {
        self.is_cdna() && !self.layout.is_sparse && !self.layout.is_mixed && self.types[0] != Type::F64
    }

    /// Whether MODE makes a result that overflows the largest number.
    fn saturates(&self) -> bool {
        let is_heeded = match self.layout.generation {
            Generation::Cdna => self.lowering.has(Feature::Gfx940) && self.types[3] != Type::F64,
            Generation::Gfx11 | Generation::Gfx12 => self.types[3].bits() == 16,
            Generation::Gfx1250 => self.types[0].bits() <= 16,
        };
        is_heeded && self.lowering.mode.bits & Mode::FP16_OVERFLOW != 0
    }

    /// Products round to nearest and keep denormals whatever MODE says, but for some of CDNA's.
    fn float(&self, ty: Type, is_factor: bool) -> Option<Float> {
        let (by_mode, is_old) = (self.lowering.mode.float(ty)?, !self.lowering.has(Feature::Gfx940));
        let float = match self.types[0] {
            Type::F32 if self.is_cdna() && (is_factor || is_old) => by_mode,
            Type::F16 | Type::Bf16 => by_mode.flushing(is_old && self.lowering.has(Feature::Gfx90a)),
            _ => by_mode.flushing(false),
        };
        Some(Float { rounding: Rounding::Nearest, quiets: true, saturates: self.saturates(), ..float })
    }

    fn summation(&self, a: &Operand) -> Summation {
        if !self.types[0].is_float() {
            let saturates = self.lowering.view.is_set(Modifier::Clamp) || self.saturates();
            return if saturates { Summation::Saturating } else { Summation::Wrapping };
        }
        let (depth, is_sparse) = (self.layout.depth(Side::A), self.layout.is_sparse);
        let summation = Summation::of(self.lowering.processor, self.types[0], depth, is_sparse);
        if self.types[0] == Type::Bf16 && self.is_cdna() && a.bits_in_a_lane() == 32 {
            summation.in_twos()
        } else {
            summation
        }
    }

    fn addend(&self) -> Outcome<Origin> {
        match self.lowering.origin(&self.lowering.operand(Role::Source(2))?)? {
            // gfx11's operand gives an inline float as an `f32`, whatever C's type is.
            Origin::Constant(bits @ 0x1_0000..0xffff_0000) if self.layout.generation == Generation::Gfx11 => {
                Ok(Origin::Constant(match (self.types[2], self.float(Type::F16, false)) {
                    (Type::F16, Some(half)) => half.write(f32::from_bits(bits as u32).into()),
                    (Type::Bf16, _) => bits >> 16,
                    _ => bits,
                }))
            }
            origin @ (Origin::Vector(_) | Origin::Constant(_)) => Ok(origin),
            _ => illegal("a matrix product's C is neither a vector register nor a constant"),
        }
    }

    /// The type that the modifiers choose, where the operation leaves a choice.
    fn factor_type(&self, side: Side) -> Outcome<Type> {
        let is_signed = usize::from(self.item(Modifier::NegLo, side as usize));
        Ok(match self.types[side as usize] {
            Type::Iu8 => [Type::U8, Type::I8][is_signed],
            Type::Iu4 => [Type::U4, Type::I4][is_signed],
            Type::F8f6f4 => {
                let choices = [[Modifier::MatrixAFmt, Modifier::MatrixBFmt], [Modifier::Cbsz, Modifier::Blgp]];
                let code = self.modifier(choices[usize::from(self.is_cdna())][side as usize]);
                let formats = [Type::Fp8, Type::Bf8, Type::Fp6, Type::Bf6, Type::Fp4];
                *formats.get(code).map_or_else(|| illegal("a matrix's format has a reserved value"), Ok)?
            }
            ty => ty,
        })
    }

    fn factor(&self, side: Side) -> Outcome<Factor> {
        let (ty, source, depth) = (self.factor_type(side)?, side as usize, self.layout.depth(side));
        let element = match (Small::of(ty, self.lowering.processor), ty) {
            (Some(small), _) => Element::Small(small),
            (None, Type::Xf32) => self.float(Type::F32, true).map_or(Element::Integer(ty), Element::Shortened),
            (None, _) => self.float(ty, true).map_or(Element::Integer(ty), Element::Wide),
        };
        let [cbsz, abid, blgp] = [Modifier::Cbsz, Modifier::Abid, Modifier::Blgp].map(|it| self.modifier(it));
        let spots = self.spots(side, depth, |block, line, k| {
            let spot = |block| self.layout.factor(side, element.bits(), block, line, k);
            match side {
                _ if !self.broadcasts() => spot(block),
                Side::A => spot(broadcast_block(block, cbsz, abid)),
                Side::B => Spot { lane: permuted_lane(spot(block).lane, blgp as u8), ..spot(block) },
            }
        });
        let negates = |list| ty.is_float() && self.item(list, source) || self.item(Modifier::Neg, source);
        let origin = Origin::Vector(self.lowering.vector(Role::Source(source as u8))?);
        let elements = Operand {
            is_negated: [Modifier::NegLo, Modifier::NegHi].map(negates),
            ..Operand::new(origin, element, spots)
        };
        let scales = self.scaled_run.map(|run| self.scales(side, run).map(|scales| (scales, run))).transpose()?;
        Ok(Factor { elements, depth, scales })
    }

    /// An index is in the lane of its element, and they are in the same order. The operand may hold several sets.
    fn indices(&self, a: &Operand) -> Outcome<Operand> {
        let (bits, operand) = (a.element.bits(), self.lowering.operand(Role::Source(2))?);
        let set_bits = 2 * a.bits_in_a_lane() / bits;
        let sets = if Lowering::is_wide(&operand) { 64 } else { 32 } / set_bits;
        let set = match self.is_cdna() {
            true if self.modifier(Modifier::Cbsz) & 3 != 0 => 0,
            true => self.modifier(Modifier::Abid) % sets,
            false => self.modifier(Modifier::IndexKey),
        };
        if set >= sets {
            return lacks("an index_key past the indices that the operand holds, which AMD leaves undefined");
        }
        let spots =
            a.spots.iter().map(|spot| Spot { bit: spot.bit / bits as u16 * 2, ..*spot }.further(set * set_bits));
        Ok(Operand::new(Origin::Vector(self.lowering.vector(Role::Source(2))?), Element::Index, spots.collect()))
    }

    fn scales(&self, side: Side, run: usize) -> Outcome<Operand> {
        let source = side as usize;
        let codes = [Modifier::MatrixAScaleFmt, Modifier::MatrixBScaleFmt].map(|it| self.modifier(it));
        let Some(&format) = [Small::E8M0, Small::E5M3, Small::FP8].get(codes[source]) else {
            return illegal("a scale's format has a reserved value");
        };
        let types = [self.factor_type(Side::A)?, self.factor_type(Side::B)?];
        if codes[source] != 0 && types[source] != Type::Fp4 || types == [Type::Fp4; 2] && codes[0] != codes[1] {
            return lacks("scales of these formats for these matrices, which AMD leaves undefined");
        }
        let origin = match self.lowering.origin(&self.lowering.operand(Role::Source(3 + source as u8))?)? {
            Origin::Constant(0) if codes[source] == 0 => Origin::Constant(UNSCALED),
            Origin::Constant(_) => return lacks("a constant as a matrix's scales, except 0 for powers of 2"),
            origin => origin,
        };
        let byte =
            usize::from(self.item(Modifier::OpSel, source)) + 2 * usize::from(self.item(Modifier::OpSelHi, source));
        // The scales of 32 rows fill all the lanes.
        let row = self.modifier([Modifier::MatrixAScale, Modifier::MatrixBScale][source]) & 1;
        let first_line = if self.layout.lines(side) == 16 { 16 * row } else { 0 };
        let spots = self.spots(side, self.layout.depth(side) / run, |_, line, run| {
            self.layout.scale(side, first_line + line, run).further(8 * byte)
        });
        Ok(Operand::new(origin, Element::Small(format), spots))
    }
}
