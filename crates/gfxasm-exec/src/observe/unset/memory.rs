//! Follows unset bits through LDS and scratch, and finds those that make an address or reach global memory.

use gfxasm_isa::{Atomic, Operation, RegisterFile, Role};

use super::shadow::{Home, Shadow, Unset, bits_of};
use super::{Shadows, report};
use crate::memory::SCRATCH_WINDOW;
use crate::memory::access::{Piece, Transfer};
use crate::memory::address::{LanePart, Space};
use crate::memory::spot::Spot;
use crate::observe::Event;
use crate::observe::log::Log;
use crate::observe::site::{BOTH, SCALARS, Use};
use crate::observe::traffic::{Direction, Route, Run, Touch, Traffic};
use crate::semantics::low_bits;
use crate::step::{self, Step, Surroundings};
use crate::wave::operand::Rest;
use crate::wave::{Wave, lanes_of};

/// One group's LDS.
#[derive(Default)]
pub(in crate::observe) struct LdsShadow {
    /// The unset bits of each word.
    bits: Vec<u32>,
    /// Empty until an unset value is stored.
    causes: Vec<super::shadow::Cause>,
}

impl LdsShadow {
    pub fn reset(&mut self, words: usize) {
        self.bits.clear();
        self.bits.resize(words, u32::MAX);
        self.causes.clear();
    }

    /// Each word that a run has a part of, with the bits of that part.
    fn parts(&self, run: &Run) -> impl Iterator<Item = (usize, u32)> + use<> {
        let (start, end) = (run.start, run.end.min(4 * self.bits.len() as u64));
        (start / 4..end.div_ceil(4)).map(move |word| {
            let bits = |byte: u64| low_bits(8 * byte.saturating_sub(4 * word).min(4) as u32) as u32;
            (word as usize, bits(end) & !bits(start))
        })
    }

    #[inline]
    fn whole_words(&self, run: &Run) -> Option<std::ops::Range<usize>> {
        let words = run.start as usize / 4..run.end as usize / 4;
        ((run.start | run.end).is_multiple_of(4) && words.end <= self.bits.len()).then_some(words)
    }

    /// The first byte that is unset.
    #[inline]
    fn first_unset(&self, runs: &[Run]) -> Option<u32> {
        let is_set =
            |run: &&Run| self.whole_words(run).is_some_and(|it| self.bits[it].iter().fold(0, |a, b| a | b) == 0);
        let mut parts = runs.iter().filter(|run| !is_set(run)).flat_map(|run| self.parts(run));
        let (word, bits) = parts.find(|&(word, bits)| self.bits[word] & bits != 0)?;
        Some(4 * word as u32 + (self.bits[word] & bits).trailing_zeros() / 8)
    }

    #[inline]
    fn set(&mut self, runs: &[Run]) {
        for run in runs {
            match self.whole_words(run) {
                Some(words) => self.bits[words].fill(0),
                None => self.parts(run).for_each(|(word, bits)| self.bits[word] &= !bits),
            }
        }
    }

    fn get(&self, word: usize) -> Unset {
        Unset { bits: self.bits.get(word).copied().unwrap_or(0), cause: self.causes.get(word).copied().flatten() }
    }

    fn put(&mut self, word: usize, unset: Unset) {
        if word < self.bits.len() {
            self.causes.resize(self.bits.len(), None);
            (self.bits[word], self.causes[word]) = (unset.bits, unset.cause);
        }
    }
}

/// A word of memory that has a shadow.
#[derive(Clone, Copy)]
enum Word {
    Lds(usize),
    /// Its place in a lane's scratch, and the lane.
    Scratch(usize, usize),
}

/// The word that holds a byte, and the byte's place in it.
fn word_at(spot: Spot, further: u32, wave: &Wave) -> Option<(Word, u32)> {
    let lanes = wave.lanes() as u64;
    let address = match spot {
        Spot::Lds(start) => {
            let byte = u64::from(start) + u64::from(further);
            return Some((Word::Lds(byte as usize / 4), byte as u32 % 4));
        }
        Spot::Global(start) => start.wrapping_add(further.into()),
        Spot::Private { base, offset } => {
            let byte = u64::from(offset) + u64::from(further);
            base.wrapping_add(byte / 4 * 4 * lanes + byte % 4)
        }
        Spot::Nowhere => return None,
    };
    let byte = address.checked_sub(wave.scratch.address).filter(|&byte| byte < wave.scratch.size)?;
    Some((Word::Scratch((byte / 4 / lanes) as usize, (byte / 4 % lanes) as usize), byte as u32 % 4))
}

fn is_global(spot: Spot) -> bool {
    matches!(spot, Spot::Global(address) if !SCRATCH_WINDOW.contains(&address))
}

fn is_data(used: &Use) -> bool {
    matches!(used.role, Some(Role::Data | Role::SecondData))
}

/// One instruction's access, and all the shadows that it can reach.
struct Follower<'a> {
    shadows: &'a mut Shadows,
    lds: &'a mut LdsShadow,
    event: &'a Event<'a>,
    log: &'a mut Log,
}

impl Shadows {
    /// Follows a memory instruction whose own steps are about to run. `runs` are the bytes of LDS that it uses.
    pub fn access(
        &mut self,
        event: &Event,
        (traffic, runs): (&Traffic, &[Run]),
        lds: &mut LdsShadow,
        (around, steps): (&mut Surroundings, &[Step]),
        log: &mut Log,
    ) {
        let is_address = |used: &Use| match used.role {
            Some(role) => !is_data(used) && role != Role::Result,
            None => used.name.file == RegisterFile::M0,
        };
        self.check_sources(event, log, "as an address", is_address);
        let has_unset_data = event.uses.reads.iter().any(|it| is_data(it) && self.unset_lanes(it, event) != 0);
        let is_in_lds = traffic.transfer().is_none_or(|it| matches!(it.address.space, Space::Lds { .. }));
        let mut follower = Follower { shadows: self, lds, event, log };
        let stores = traffic.direction_in_lds() == Direction::Store;
        let unset_byte = if stores { None } else { follower.lds.first_unset(runs) };
        match (&traffic.route, unset_byte) {
            (Route::Scalar(_), _) => {
                follower.shadows.check_sources(event, follower.log, "as data for global memory", is_data);
                follower.shadows.set_results(event)
            }
            (Route::Copy(_) | Route::Tensor(_), Some(byte)) => {
                let unset = follower.lds.get(byte as usize / 4).read(event.id, Home::Lds(byte));
                report(event, follower.log, "copies LDS to global memory", unset, None)
            }
            (_, None) if !has_unset_data && (is_in_lds || traffic.is_global(event.wave)) => {
                follower.lds.set(if stores { runs } else { &[] });
                follower.set_loaded(traffic)
            }
            (Route::Registers(transfer), _) if follower.spill(transfer, stores) => {}
            (Route::Registers(_), _) if stores => traffic.visit(event.wave, around, &mut |it| follower.store(it)),
            (Route::Registers(_), _) => traffic.visit(event.wave, around, &mut |it| follower.load(it)),
            (_, Some(byte)) if traffic.direction == Direction::Load => follower.transposed(byte, around, steps),
            _ => traffic.visit(event.wave, around, &mut |touch| follower.converted(touch, traffic.direction)),
        }
    }

    fn scratch_word(&mut self, word: usize) -> &mut Shadow {
        while self.scratch.len() <= word {
            self.scratch.push(Shadow::default());
            self.scratch.last_mut().into_iter().for_each(|shadow| shadow.reset(u64::MAX));
        }
        &mut self.scratch[word]
    }
}

impl Follower<'_> {
    fn register(&mut self, piece: &Piece, word: u32) -> &mut Shadow {
        &mut self.shadows.registers[SCALARS + usize::from(piece.register) + word as usize]
    }

    fn get(&mut self, word: Word) -> Unset {
        match word {
            Word::Lds(word) => self.lds.get(word),
            Word::Scratch(word, lane) => self.shadows.scratch_word(word).get(lane),
        }
    }

    fn read(&mut self, word: Word, byte: u32) -> Unset {
        let home = if let Word::Lds(word) = word { Home::Lds(4 * word as u32 + byte) } else { Home::Scratch };
        self.get(word).read(self.event.id, home)
    }

    fn write(&mut self, word: Word, new: Unset, mask: u32) {
        let unset = self.get(word).merged(new, mask);
        match word {
            Word::Lds(word) => self.lds.put(word, unset),
            Word::Scratch(word, lane) => self.shadows.scratch_word(word).put(lane, unset),
        }
    }

    fn set_loaded(&mut self, traffic: &Traffic) {
        let (Route::Registers(transfer), Direction::Load) = (&traffic.route, traffic.direction) else {
            return self.shadows.set_results(self.event);
        };
        let (wave, lanes) = (self.event.wave, self.event.lanes);
        for piece in transfer.pieces.iter().filter(|piece| piece.is_on(wave)) {
            (0..piece.size.div_ceil(4)).for_each(|word| self.register(piece, word).clear(lanes, loaded_halves(piece)));
        }
    }

    /// Whole words at an offset of scratch that all lanes share move for all lanes at once.
    fn spill(&mut self, Transfer { address, pieces }: &Transfer, stores: bool) -> bool {
        let (wave, lanes, id) = (self.event.wave, self.event.lanes, self.event.id);
        let ([piece], Space::Scratch, LanePart::None) = (&pieces[..], address.space, address.lane_part) else {
            return false;
        };
        let offset = address.scalar_part(wave).wrapping_add_signed(address.offset) as u32;
        let fits = (u64::from(offset) + u64::from(piece.size)) * wave.lanes() as u64 <= wave.scratch.size;
        if !(offset | piece.size).is_multiple_of(4) || !fits || address.scratch_base(wave) != wave.scratch.address {
            return false;
        }
        for word in 0..piece.size as usize / 4 {
            let (stored, number) = (offset as usize / 4 + word, SCALARS + usize::from(piece.register) + word);
            self.shadows.scratch_word(stored);
            let (stored, register) = (&mut self.shadows.scratch[stored], &mut self.shadows.registers[number]);
            match stores {
                true => stored.copy(register, lanes, id, Home::Register(number as u16)),
                false => register.copy(stored, lanes, id, Home::Scratch),
            }
        }
        true
    }

    fn load(&mut self, Touch { lane, spot, piece }: Touch) {
        for word in 0..piece.size.div_ceil(4) {
            let (mut loaded, size) = (Unset::default(), piece.size.min(4));
            let mut done = 0;
            while let Some((from, first)) = word_at(spot, 4 * word + done, self.event.wave).filter(|_| done < size) {
                let (unset, count) = (self.read(from, first), (size - done).min(4 - first));
                let bits = unset.bits >> (8 * first) << (8 * done);
                loaded = loaded.merged(Unset { bits, ..unset }, (low_bits(8 * count) as u32) << (8 * done));
                done += count;
            }
            if piece.is_signed {
                loaded.bits = crate::semantics::sign_extended(loaded.bits.into(), 8 * size) as u32;
            }
            loaded.bits = piece.half.map_or(loaded.bits, |(field, _)| (loaded.bits & 0xffff) << field.first);
            let shadow = self.register(&piece, word);
            shadow.put(lane, shadow.get(lane).merged(loaded, bits_of(loaded_halves(&piece))));
        }
    }

    fn store(&mut self, Touch { lane, spot, piece }: Touch) {
        for word in 0..piece.size.div_ceil(4) {
            let (number, size) = (SCALARS as u16 + piece.register + word as u16, piece.size.min(4));
            let mut stored = self.register(&piece, word).get(lane).read(self.event.id, Home::Register(number));
            stored.bits = stored.bits >> piece.half.map_or(0, |(field, _)| field.first) & low_bits(8 * size) as u32;
            if stored.bits != 0 && is_global(spot) {
                return self.report_data(number, stored, lane);
            }
            let mut done = 0;
            while let Some((to, first)) = word_at(spot, 4 * word + done, self.event.wave).filter(|_| done < size) {
                let (bits, count) = (stored.bits >> (8 * done) << (8 * first), (size - done).min(4 - first));
                self.write(to, Unset { bits, ..stored }, (low_bits(8 * count) as u32) << (8 * first));
                done += count;
            }
        }
    }

    fn report_data(&mut self, number: u16, unset: Unset, lane: usize) {
        if let Some(Use { name, .. }) = self.event.uses.reads.iter().find(|used| used.number == number) {
            report(self.event, self.log, format_args!("stores {name} to global memory"), unset, Some(lane as u32));
        }
    }

    /// An atomic or a formatted access. Its results are wholly unset if anything that goes into them is.
    fn converted(&mut self, Touch { lane, spot, piece }: Touch, direction: Direction) {
        let (event, whole) =
            (self.event, |unset: Unset| Unset { bits: u32::MAX * u32::from(unset.bits != 0), ..unset });
        let sources = event.uses.reads.iter().filter(|used| is_data(used));
        let data = sources.map(|used| (used.number, self.shadows.read(used, lane, event))).find(|it| it.1.bits != 0);
        if let Some((number, unset)) = data.filter(|_| is_global(spot)) {
            self.report_data(number, unset, lane);
        }
        let words: Vec<_> = (0..piece.size).step_by(4).filter_map(|at| word_at(spot, at, event.wave)).collect();
        let old = words.iter().map(|&(word, _)| self.read(word, 0)).find(|unset| unset.bits != 0);
        let replaces = direction == Direction::Store
            || matches!(event.site.operation, Operation::Atomic(Atomic::Swap, _) | Operation::SwapPair(..));
        let new = data.map(|data| data.1).or(old.filter(|_| !replaces)).unwrap_or_default();
        for &(word, _) in words.iter().filter(|_| direction != Direction::Load) {
            self.write(word, whole(new), u32::MAX);
        }
        for used in event.uses.writes.iter().filter(|used| used.is_vector()) {
            let shadow = self.shadows.of_mut(used);
            shadow.put(lane, shadow.get(lane).merged(whole(old.unwrap_or_default()), bits_of(used.halves)));
        }
    }

    /// Runs a transposed load on the shadow of LDS, which hands the unset bits out as it would the values.
    fn transposed(&mut self, byte: u32, around: &mut Surroundings, steps: &[Step]) {
        let (mut wave, cause) = (self.event.wave.clone(), self.read(Word::Lds(byte as usize / 4), byte % 4).cause);
        std::mem::swap(&mut around.lds.words, &mut self.lds.bits);
        let has_run = step::run(&mut wave, around, steps).is_ok();
        std::mem::swap(&mut around.lds.words, &mut self.lds.bits);
        for used in self.event.uses.writes.iter().filter(|_| has_run) {
            for lane in lanes_of(self.event.lanes) {
                self.shadows.of_mut(used).put(lane, Unset { bits: used.words(&wave)[lane], cause });
            }
        }
    }
}

fn loaded_halves(piece: &Piece) -> u8 {
    match piece.half {
        Some((field, Rest::Kept)) => 1 << (field.first / 16),
        _ => BOTH,
    }
}
