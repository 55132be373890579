//! What must stand before an instruction that comes too early.

use gfxasm_isa::{Counter, Feature, Processor};

/// Waits and padding as a value, so that the needs of several instructions can be merged. Findings and `fix` both
/// render it with [`Mend::lines`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mend {
    /// The most that each counter may be, in the order of [`Counter::ALL`].
    counts: Vec<(Counter, u8)>,
    /// Wait states.
    pub nops: u8,
    pub vector_nops: u8,
    pub moves_vector: bool,
    pub moves_scalar: bool,
    pub moves_vcc: bool,
}

/// The wait states of one `s_nop`, which ignores the higher bits of its count.
pub(in crate::check) fn longest_nop(processor: Processor) -> u8 {
    match (processor.has(Feature::Gfx8), processor.has(Feature::Gfx12)) {
        (false, _) => 8,
        (true, false) => 16,
        (true, true) => 128,
    }
}

impl Mend {
    pub fn is_empty(&self) -> bool {
        *self == Mend::default()
    }

    pub fn counts(&self) -> &[(Counter, u8)] {
        &self.counts
    }

    /// Also waits until the counter is at most `count`.
    pub fn wait(&mut self, counter: Counter, count: u8) {
        match self.counts.binary_search_by_key(&counter, |known| known.0) {
            Ok(at) => self.counts[at].1 = count.min(self.counts[at].1),
            Err(at) => self.counts.insert(at, (counter, count)),
        }
    }

    /// Becomes the least that serves in place of either.
    pub fn join(&mut self, other: &Mend) {
        other.counts.iter().for_each(|&(counter, count)| self.wait(counter, count));
        (self.nops, self.vector_nops) = (self.nops.max(other.nops), self.vector_nops.max(other.vector_nops));
        self.moves_vector |= other.moves_vector;
        self.moves_scalar |= other.moves_scalar;
        self.moves_vcc |= other.moves_vcc;
    }

    /// Takes on what is still lacking with this in place.
    pub fn add(&mut self, more: &Mend) {
        let sums = (self.nops.saturating_add(more.nops), self.vector_nops.saturating_add(more.vector_nops));
        self.join(more);
        (self.nops, self.vector_nops) = sums;
    }

    /// Whether it serves in place of `other`.
    pub fn covers(&self, other: &Mend) -> bool {
        let mut joined = self.clone();
        joined.join(other);
        joined == *self
    }

    /// The fewest instructions that do it.
    pub fn lines(&self, processor: Processor) -> Vec<String> {
        let mut lines = self.waits(processor);
        let moves = [
            (self.moves_vcc, "s_mov_b64 vcc, vcc"),
            (self.moves_scalar, "s_mov_b32 null, 0"),
            (self.moves_vector, "v_mov_b32 v0, v0"),
        ];
        lines.extend(moves.into_iter().filter(|it| it.0).map(|it| it.1.into()));
        lines.extend((0..self.vector_nops).map(|_| "v_nop".into()));
        let longest = longest_nop(processor);
        let nops = (0..self.nops).step_by(longest.into()).map(|done| longest.min(self.nops - done));
        lines.extend(nops.map(|count| format!("s_nop {}", count - 1)));
        lines
    }

    fn waits(&self, processor: Processor) -> Vec<String> {
        use Counter::*;
        let is_gfx12 = processor.has(Feature::Gfx12);
        let count_of = |wanted| self.counts.iter().find(|it| it.0 == wanted).map(|it| it.1);
        let partner = [Loadcnt, Storecnt].into_iter().find(|&it| count_of(it).is_some());
        let (mut lines, mut classic, mut dependencies) = (Vec::new(), String::new(), String::new());
        for &(counter, count) in &self.counts {
            match (counter, count_of(Dscnt)) {
                (Vmcnt | Expcnt | Lgkmcnt, _) if !is_gfx12 => classic += &format!(" {counter}({count})"),
                (Vscnt, _) => lines.push(format!("s_waitcnt_vscnt null, {count}")),
                (Dscnt, _) if partner.is_some() => {}
                (_, Some(shared)) if Some(counter) == partner => {
                    lines.push(format!("s_wait_{counter}_dscnt {:#x}", u16::from_be_bytes([count, shared])));
                }
                _ if counter >= DepctrHoldCnt => dependencies += &format!(" {counter}({count})"),
                _ => lines.push(format!("s_wait_{counter} {count:#x}")),
            }
        }
        let line = |name, counts: String| (!counts.is_empty()).then(|| format!("{name}{counts}"));
        let last = line(if is_gfx12 { "s_wait_alu" } else { "s_waitcnt_depctr" }, dependencies);
        line("s_waitcnt", classic).into_iter().chain(lines).chain(last).collect()
    }
}
