//! Text and bytes that this processor refuses, tried on the others.

use super::{Expressions, Parser, mnemonic};
use crate::{Codec, Instruction, Processor, Target, Wave};
use alloc::{format, string::String, vec::Vec};

/// Operands that one generation spells in one way, and another in another.
const RESPELLINGS: [(&str, &str); 4] = [("vcc", "vcc_lo"), ("vcc_lo", "vcc"), ("0", "null"), ("null", "0")];

impl Codec {
    /// For an instruction whose operands are refused here: what to write, or else where that text is an instruction.
    pub fn advise(&self, text: &[u8], expressions: &mut dyn Expressions) -> Option<String> {
        let mut read = |target: Target, text: &[u8]| {
            let codec = Codec::strict(target);
            let mut parser = Parser::new(&codec, text, expressions);
            parser.statement().ok().map(|()| parser.instruction)
        };
        let (own, here) = (self.target(), self.target().processor());
        let other_wave = own.with_wave(if own.wave() == Wave::W32 { Wave::W64 } else { Wave::W32 }).ok();
        let other_wave = other_wave.filter(|&target| read(target, text).is_some()).map(|target| target.wave().lanes());
        let targets =
            Processor::all().flat_map(|it| [Wave::W32, Wave::W64].map(|wave| Target::new(it).with_wave(wave)));
        let takers: Vec<_> = targets.flatten().filter_map(|it| Some((it.processor(), read(it, text)?))).collect();
        let place = match (other_wave, takers.first()?.0) {
            (Some(lanes), _) => format!("this form needs waves of {lanes}"),
            // Only the dialect refuses it.
            _ if takers.iter().any(|taker| taker.0 == here) => return None,
            _ => format!("this form exists on {}", Processor::runs(|it| takers.iter().any(|taker| taker.0 == it))),
        };
        let text = str::from_utf8(text).ok()?.trim();
        let name = &text[..mnemonic::split_suffix(mnemonic::up_to_blank(text.as_bytes())).0.len()];
        let mut renamed: Vec<_> = takers.iter().map(|taker| taker.1).collect();
        renamed.dedup_by_key(|instruction| instruction.form().row());
        let renamed = renamed.iter().filter_map(|it| Some(text.replacen(name, it.mnemonic_on(here)?, 1)));
        let texts: Vec<_> = renamed.collect();
        let respelt = texts.iter().flat_map(|text| RESPELLINGS.iter().map(|(from, to)| with_operand(text, from, to)));
        let mut candidates = texts.iter().cloned().chain(respelt);
        Some(match candidates.find(|candidate| read(own, candidate.as_bytes()).is_some()) {
            Some(candidate) => format!("{place}; here, write `{candidate}`"),
            None => place,
        })
    }

    /// What other processors make of bytes that are no instruction here, from the nearest generation on. Each entry has
    /// the processors, as in `gfx900 to gfx90c`, and a legal instruction at the start of `bytes`.
    pub fn readings_elsewhere(&self, bytes: &[u8]) -> Vec<(String, Instruction)> {
        let (here, mut scratch) = (self.target().processor(), Vec::new());
        let mut by_class = [None; 64];
        let mut reading = |processor: Processor| {
            *by_class[usize::from(processor.class())].get_or_insert_with(|| {
                let codec = Codec::strict(Target::new(processor));
                codec.decode(bytes).ok().filter(|it| codec.print(it, &mut scratch) == super::Spelling::Plain)
            })
        };
        let real = Processor::all().filter(|processor| !processor.is_generic());
        let mut found: Vec<(Processor, Instruction)> = real.filter_map(|it| Some((it, reading(it)?))).collect();
        let rank = |processor: Processor| 100 * i32::from(processor.version().0) + i32::from(processor.version().1);
        found.sort_by_key(|(processor, _)| (rank(*processor) - rank(here)).abs());
        let mut readings: Vec<(String, Instruction)> = Vec::new();
        for (_, instruction) in &found {
            let is_same = |other: &Instruction| other.mnemonic() == instruction.mnemonic();
            if !readings.iter().any(|known| is_same(&known.1)) {
                let runs = Processor::runs(|it| found.iter().any(|other| other.0 == it && is_same(&other.1)));
                readings.push((runs, *instruction));
            }
        }
        readings
    }
}

/// The text with each operand that is just `from` replaced.
fn with_operand(text: &str, from: &str, to: &str) -> String {
    let respelt = |word: &str| match word.strip_prefix(from) {
        Some(rest @ ("" | "," | " ")) => format!("{to}{rest}"),
        _ => word.into(),
    };
    text.split_inclusive([' ', ',']).map(respelt).collect()
}
