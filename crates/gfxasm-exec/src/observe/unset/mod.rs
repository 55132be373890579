//! The rule `uninitialised`: a value that nothing set decides a branch or an address, or reaches global memory.
//!
//! It follows single bits, since compilers compute on registers that are set only in part.

mod memory;
mod shadow;
mod trial;

use gfxasm_isa::{Operation, RegisterFile, Role, Test, Type};

use super::Event;
use super::log::{Log, Remark};
use super::site::{BOTH, Reach, SCALARS, Use};
use crate::fault::Rule;
use crate::lower::is_barrier;
use crate::semantics::low_bits;
use crate::step::{Step, Surroundings};
use crate::wave::{UNSET, Wave, lanes_of, slot, spare};
pub(super) use memory::LdsShadow;
use shadow::{Home, Shadow, Unset, bits_of};
pub(super) use trial::Trials;

/// One wave's registers and scratch.
pub(super) struct Shadows {
    registers: Vec<Shadow>,
    /// For each word of a lane's scratch, as far as any has been used.
    scratch: Vec<Shadow>,
}

impl Shadows {
    pub fn new(registers: usize) -> Shadows {
        Shadows { registers: vec![Shadow::default(); registers], scratch: Vec::new() }
    }

    /// For a wave that starts. Its first `given` SGPRs hold what the launch gives them, which can be any value.
    pub fn reset(&mut self, wave: &Wave, given: usize) {
        let (scalars, vectors) = self.registers.split_at_mut(SCALARS);
        for (slot, (shadow, &value)) in scalars.iter_mut().zip(&wave.scalars).enumerate() {
            shadow.reset((slot >= given && value == UNSET || slot == usize::from(slot::SCC)).into());
        }
        vectors.iter_mut().for_each(|shadow| shadow.reset(low_bits(wave.lanes() as u32)));
        // Up to three hold the numbers of the work-items.
        for (shadow, register) in vectors.iter_mut().zip(&wave.vectors).skip(spare::COUNT.into()).take(3) {
            shadow.clear(if register.lanes()[0] == UNSET { 0 } else { wave.exec() }, BOTH);
        }
        self.scratch.iter_mut().for_each(|shadow| shadow.reset(u64::MAX));
    }

    #[inline(always)]
    pub fn any_unset(&self, numbers: &[u16]) -> bool {
        numbers.iter().fold(0, |any, &number| any | self.registers[usize::from(number)].lanes(BOTH)) != 0
    }

    #[inline(always)]
    fn of(&self, used: &Use) -> &Shadow {
        &self.registers[usize::from(used.number)]
    }

    #[inline(always)]
    fn of_mut(&mut self, used: &Use) -> &mut Shadow {
        &mut self.registers[usize::from(used.number)]
    }

    /// What an instruction gets from a lane of a register.
    fn read(&self, used: &Use, lane: usize, event: &Event) -> Unset {
        let whole = self.of(used).get(if used.is_vector() { lane } else { 0 });
        Unset { bits: whole.bits & bits_of(used.halves), ..whole }.read(event.id, Home::Register(used.number))
    }

    /// Of the lanes that the instruction uses, those in which a source is unset.
    #[inline]
    fn unset_lanes(&self, used: &Use, event: &Event) -> u64 {
        match self.of(used).lanes(used.halves) {
            lanes if used.is_vector() || lanes == 0 => lanes & event.lanes,
            _ if used.role == Some(Role::Mask) => {
                u64::from(self.of(used).get(0).bits) << (32 * used.word) & event.lanes
            }
            _ if event.site.reach == Reach::Scalar => 1,
            _ => event.lanes,
        }
    }

    fn set_results(&mut self, event: &Event) {
        event.uses.writes.iter().for_each(|used| self.of_mut(used).clear(used.among(event.lanes), used.halves));
    }

    /// Follows an instruction that uses no memory, and whose own steps are about to run.
    #[inline]
    pub fn compute(
        &mut self,
        event: &Event,
        around: &mut Surroundings,
        steps: &[Step],
        trials: &mut Trials,
        log: &mut Log,
    ) {
        let (site, uses) = (event.site, event.uses);
        if site.turns {
            self.check_branch(event, log);
            return self.set_results(event);
        }
        if site.is_indexed {
            self.check_sources(event, log, "to choose a register", |used| used.name.file == RegisterFile::M0);
        }
        let is_partial = site.merges || site.reach == Reach::Any;
        let keeps_unset = || uses.writes.iter().any(|used| self.of(used).lanes(BOTH) & used.among(event.lanes) != 0);
        if uses.reads.iter().all(|used| self.unset_lanes(used, event) == 0)
            && (!is_partial || matches!(site.reach, Reach::One(_)) || !keeps_unset())
        {
            return self.set_results(event);
        }
        if !self.follow_directly(event) {
            trials.follow(self, event, around, steps);
        }
        for (word, used) in
            uses.writes.iter().filter(|it| it.name.file == RegisterFile::Exec).map(|it| (it.name.first, it))
        {
            let unset = self.of(used).get(0);
            if unset.bits != 0 && usize::from(word) < event.wave.rows {
                let lane = 32 * u32::from(word) + unset.bits.trailing_zeros();
                report(event, log, "decides which lanes run", unset, Some(lane));
            }
            self.of_mut(used).reset(0);
        }
    }

    /// The instructions that compilers give unset sources all the time, for which trials would be slow.
    fn follow_directly(&mut self, event: &Event) -> bool {
        let (reads, writes) = (&event.uses.reads[..], &event.uses.writes[..]);
        let is_set = |used: &Use| self.unset_lanes(used, event) == 0;
        match (event.site.operation, reads, writes) {
            _ if !event.site.is_plain => false,
            (Operation::ReadLane | Operation::WriteLane, [source, others @ ..], [result])
                if source.role == Some(Role::Source(0))
                    && others.iter().all(|used| used.role == Some(Role::Result) || is_set(used)) =>
            {
                let lane = event.lanes.trailing_zeros() as usize;
                let unset = self.read(source, lane, event);
                self.of_mut(result).put(if result.is_vector() { lane } else { 0 }, unset);
                true
            }
            (Operation::Move(Type::B32), [source], [result]) if source.is_vector() == result.is_vector() => {
                let (numbers, home) = ([result.number, source.number].map(usize::from), Home::Register(source.number));
                if let Ok([to, from]) = self.registers.get_disjoint_mut(numbers) {
                    to.copy(from, result.among(event.lanes), event.id, home);
                }
                true
            }
            (Operation::Move(Type::B32), [source], [result]) if self.of(source).get(0).bits == u32::MAX => {
                let cause = self.read(source, 0, event).cause;
                self.set_results(event);
                self.of_mut(result).spoil([event.lanes; 2], cause);
                true
            }
            // A 32-bit multiply-add, whose high words nothing needs.
            (Operation::MultiplyAddWide(..), [others @ .., high], [_, result, carries @ ..])
                if high.role == Some(Role::Source(2)) && high.word == 1 && others.iter().all(is_set) =>
            {
                let lanes = self.unset_lanes(high, event);
                let cause = self.read(high, lanes.trailing_zeros() as usize % 64, event).cause;
                self.set_results(event);
                self.of_mut(result).spoil([lanes; 2], cause);
                for carry in carries {
                    self.of_mut(carry).put(0, Unset { bits: (lanes >> (32 * carry.word)) as u32, cause });
                }
                true
            }
            _ => false,
        }
    }

    fn check_branch(&self, event: &Event, log: &mut Log) {
        use Operation::*;
        // One lane that is known to be set settles whether VCC is 0.
        let has_a_one = |used: &Use| used.words(event.wave)[0] & !self.of(used).get(0).bits != 0;
        match event.site.operation {
            Branch(Test::VccZero | Test::VccNotZero) if event.uses.reads.iter().any(has_a_one) => {}
            Branch(_) | JumpTo | JumpBy | CallTo => self.check_sources(event, log, "to decide where to go", |_| true),
            operation if is_barrier(operation) => self.check_sources(event, log, "to choose a barrier", |_| true),
            _ => {}
        }
    }

    /// Reports the first of the chosen sources that is unset.
    #[inline]
    fn check_sources(&self, event: &Event, log: &mut Log, purpose: &str, is_chosen: impl Fn(&Use) -> bool) {
        for used in &event.uses.reads {
            if let Some(lane) = lanes_of(self.unset_lanes(used, event)).next().filter(|_| is_chosen(used)) {
                let (unset, lane) = (self.read(used, lane, event), used.is_vector().then_some(lane as u32));
                return report(event, log, format_args!("uses {} {purpose}", used.name), unset, lane);
            }
        }
    }
}

#[cold]
fn report(event: &Event, log: &mut Log, action: impl std::fmt::Display, unset: Unset, lane: Option<u32>) {
    let Some((site, home)) = unset.cause else { return };
    let reader = log.site(site);
    let name = |number| reader.uses.all().find(|used| used.number == number).map(|used| used.name);
    let register = if let Home::Register(number) = home { name(number) } else { None };
    let other = (site != event.id).then_some((site, event.wave.number));
    log.note(Rule::Uninitialised, event, other, || {
        let home = match (home, register) {
            (Home::Lds(byte), _) => format!("byte {byte} of LDS"),
            (Home::Scratch, _) => "scratch".into(),
            (_, Some(register)) => register.to_string(),
            (_, None) => "a register that M0 chose".into(),
        };
        let message = format!("{action}, with a value from {home}, which nothing has set; set that before it is read");
        Remark { message, lane, lead: "It was read", fix: None }
    });
}
