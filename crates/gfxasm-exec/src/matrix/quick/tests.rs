//! The short way equals the general one, for every matrix instruction.

use fastrand::Rng;
use gfxasm_isa::{Codec, Instruction, Operation, Target, Type, Wave as Width};

use crate::lower::Machine;
use crate::semantics::{Format, Mode};
use crate::wave::spare;
use crate::{Evaluation, Settings};

/// A is in v0 on, B in v16 on, the scales in v40 on, and C in v64 on.
const ADDEND: u32 = 64;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The sample with real operands, and with some of its modifiers' bits flipped.
fn varied(codec: &Codec, sample: &Instruction, flips: usize, random: &mut Rng) -> Vec<u8> {
    let mut words = sample.words().to_vec();
    let last = words.len() - 1;
    words[1] |= if last == 3 { (256 + 40) | (256 + 42) << 9 } else { 0 };
    words[last] = words[last] & !0x7ff_ffff | 256 | (256 + 16) << 9 | (256 + ADDEND) << 18;
    words[last - 1] |= [ADDEND, ADDEND, 0][random.usize(..3)];
    for _ in 0..flips {
        let (mut flipped, at) = (words.clone(), random.usize(..=last));
        flipped[at] ^= 1 << if at % 2 == 0 { random.u32(8..16) } else { random.u32(27..32) };
        if codec.decode(&bytes(&flipped)).is_ok_and(|it| it.mnemonic() == sample.mnemonic()) {
            words = flipped;
        }
    }
    bytes(&words)
}

/// Floats whose exponents lie within `spread` of 0. Short fractions make ties and cancellations common.
fn word(ty: Type, spread: i32, is_short: bool, random: &mut Rng) -> u32 {
    let Some(format) = Format::of(if ty == Type::Xf32 { Type::F32 } else { ty }).filter(|_| ty != Type::F64) else {
        return match ty {
            // Near a limit, so that sums overflow.
            Type::I32 => random.u32(0x7fff_0000..0x8001_0000),
            _ if is_short => random.u32(..) & 0xf7f7_f7f7 | 0x0101_0101,
            _ => random.u32(..),
        };
    };
    let mut element = || {
        let field = (format.bias() + random.i32(-spread..=spread)).clamp(0, 2 * format.bias()) as u64;
        let fraction =
            random.u64(..1 << format.fraction_bits) & if is_short { 3 << (format.fraction_bits - 2) } else { !0 };
        let size = match random.u32(..2000) {
            0 => format.infinity(),
            1 => format.infinity() | 1,
            2..6 => fraction,
            6..300 => 0,
            _ => field << format.fraction_bits | fraction,
        };
        format.plain().signed(random.bool(), size) as u32
    };
    if ty.bits() == 16 { element() | element() << 16 } else { element() }
}

#[test]
fn matrix_products_are_the_same_both_ways() {
    let random = &mut Rng::with_seed(1);
    let named = |name| Target::parse(name).unwrap();
    let wide = ["gfx1100", "gfx1170"].map(|name| named(name).with_wave(Width::W64).unwrap());
    for target in
        ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"].map(named).into_iter().chain(wide)
    {
        let mut start = Evaluation::new(target);
        let (codec, mode) = (start.machine.codec, start.wave.mode);
        for sample in codec.samples() {
            let (factor, addend) = match codec.view(&sample).operation() {
                // One pairing of the two formats of 8 bits serves for all four.
                Operation::Matrix(_, Type::Bf8, ..) | Operation::SparseMatrix(_, Type::Bf8, ..) => continue,
                Operation::Matrix(_, _, Type::Fp8, ..) | Operation::SparseMatrix(_, _, Type::Fp8, ..) => continue,
                Operation::Matrix(_, a, _, c, _) | Operation::SparseMatrix(_, a, _, c, _) => (a, c),
                Operation::ScaledMatrix(_, a, _) => (a, Type::F32),
                _ => continue,
            };
            for (round, spread) in [[1, 4], [16, 41]].map(|spreads| spreads[random.usize(..2)]).into_iter().enumerate()
            {
                let (is_short, addend_spread) = (random.bool(), [spread, 2 * spread, 130][random.usize(..3)]);
                for (number, register) in (0..).zip(&mut start.wave.vectors[spare::COUNT.into()..]) {
                    match number % 256 {
                        ..32 => register.lanes_mut().fill_with(|| word(factor, spread, is_short, random)),
                        40..44 => register.lanes_mut().fill_with(|| {
                            u32::from_le_bytes([(); 4].map(|()| (127 + random.i32(-spread..=spread)) as u8))
                        }),
                        ADDEND..96 => register.lanes_mut().fill_with(|| word(addend, addend_spread, is_short, random)),
                        _ => {}
                    }
                }
                start.wave.mode = mode ^ [0, 0x35, Mode::FP16_OVERFLOW][random.usize(..3)];
                let code = varied(&codec, &sample, 3 * round, random);
                let [short, general] = [crate::quick::words::Host::all().next(), None].map(|host| {
                    start.machine = Machine { host, ..start.machine };
                    start.run(&code, &Settings::default()).unwrap()
                });
                assert!(short == general, "{target}: {} in round {round}: {code:02x?}", sample.mnemonic());
                assert!(round > 0 || short.findings.is_empty(), "{target}: {:?}", short.findings);
            }
        }
    }
}
