//! Lists a run of instructions, as far as each line follows from the instruction's bytes alone.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use gfxasm_isa::{Codec, PlainLine, PlainPrinter, Planned, hex_digits};
use gfxasm_object::elf::Section;
use gfxasm_support::text::Output;

use super::block::{BLOCK, Block, LINE, SPOILT_BY_ANY, SPOILT_BY_TOKENS};
use super::texts::Texts;

/// The output grows by blanks that are then written over, which is quicker than to append each part. It grows by little
/// at first, since some code soon has a line that needs more.
const FIRST_STRETCH: usize = 256;
const LONGEST_STRETCH: usize = 8 << 10;
/// A branch in a function with a longer name goes the general way.
const LONGEST_NAME: usize = 4 << 10;

/// The name that a branch within a run is told from.
pub struct Head<'a> {
    pub name: Cow<'a, [u8]>,
    pub addresses: Range<u64>,
}

/// What one thread needs to list code.
pub struct Lines {
    printer: PlainPrinter,
    block: Box<Block>,
    texts: Texts,
}

impl Lines {
    pub fn new(codec: Codec, code_size: usize) -> Lines {
        let printer = PlainPrinter::new(&codec).expect("objdump has an LLVM dialect");
        Lines { block: Box::new(Block::new(&printer)), printer, texts: Texts::new(codec, code_size) }
    }

    /// Call before the code of another section.
    pub fn change_code(&mut self) {
        self.block.count = 0;
    }

    /// Prints the instructions that start in `range`, up to one whose line needs more. Gives where it stopped.
    pub fn print(
        &mut self,
        section: &Section,
        range: Range<usize>,
        head: &Head,
        out: &mut Output,
    ) -> io::Result<usize> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            #[target_feature(enable = "avx2,bmi2")]
            fn print(
                lines: &mut Lines,
                section: &Section,
                range: Range<usize>,
                head: &Head,
                out: &mut Output,
            ) -> io::Result<usize> {
                lines.print_blocks(section, range, head, out)
            }
            // SAFETY: the processor has the features, with which the digits take half the time.
            #[allow(unsafe_code)]
            return unsafe { print(self, section, range, head, out) };
        }
        self.print_blocks(section, range, head, out)
    }

    #[inline(always)]
    fn print_blocks(
        &mut self,
        section: &Section,
        range: Range<usize>,
        head: &Head,
        out: &mut Output,
    ) -> io::Result<usize> {
        let (mut at, mut filled, mut stretch) = (range.start, out.text.len(), FIRST_STRETCH);
        while at < range.end {
            let first = self.block.index(at).unwrap_or_else(|| {
                self.block.load(&self.printer, &self.texts, section.data, at, section.address as u32 + at as u32);
                0
            });
            let last = self.block.count.min((range.end - self.block.start).div_ceil(4));
            let limit = filled + stretch;
            out.text.resize(limit + LINE + head.name.len().min(LONGEST_NAME), b' ');
            stretch = LONGEST_STRETCH.min(2 * stretch);
            let (next, end) = self.write_lines(section, first..last, head, &mut out.text, filled..limit);
            (at, filled) = (self.block.start + 4 * next, end);
            if filled < limit && (next < last || next == first) {
                break;
            } else if Output::is_full_at(filled) {
                out.text.truncate(filled);
                out.flush_if_full()?;
                filled = out.text.len();
            }
        }
        out.text.truncate(filled);
        Ok(at)
    }

    /// Gives the place in the block at which it stopped, and how much of `lines` is filled then. No line starts
    /// past the limit.
    #[inline(always)]
    fn write_lines(
        &mut self,
        section: &Section,
        places: Range<usize>,
        head: &Head,
        lines: &mut [u8],
        Range { start: mut filled, end: limit }: Range<usize>,
    ) -> (usize, usize) {
        let (printer, block) = (&self.printer, &mut *self.block);
        let (mut index, last) = (places.start, places.end.min(BLOCK));
        // A zero may begin a run that is left out.
        while index < last && filled < limit && block.words[index] != [0; 4] {
            if block.plans[index].bits != block.bits(index) {
                let Some(planned) = plan_late(printer, block.bits(index)) else { break };
                block.plans[index] = planned;
            }
            let line = first_part::<LINE>(&mut lines[filled..]);
            let (words, end) = match block.plans[index].write_tokens(first_part(&mut line[1..])) {
                Some(size) => (size.words, block.surround::<SPOILT_BY_TOKENS>(index, size, line)),
                None => {
                    std::hint::cold_path();
                    let other = Other { printer, block, index, section, head };
                    let Some(written) = other.write(&mut self.texts, &mut lines[filled..]) else { break };
                    written
                }
            };
            lines[filled + end] = b'\n';
            (filled, index) = (filled + end + 1, index + usize::from(words));
        }
        (index, filled)
    }
}

#[inline(always)]
fn first_part<const LENGTH: usize>(room: &mut [u8]) -> &mut [u8; LENGTH] {
    room.first_chunk_mut().expect("there is room for a whole line")
}

/// An instruction that is not tokens alone.
struct Other<'a> {
    printer: &'a PlainPrinter,
    block: &'a Block,
    index: usize,
    section: &'a Section<'a>,
    head: &'a Head<'a>,
}

impl Other<'_> {
    /// Gives the count of its words, and the length of its line without the newline.
    #[inline(always)]
    fn write(&self, texts: &mut Texts, room: &mut [u8]) -> Option<(u8, usize)> {
        let Other { printer, block, index, section, head } = *self;
        let (planned, at) = (&block.plans[index], block.start + 4 * index);
        let text: &mut PlainLine = first_part(&mut room[1..]);
        if let Some(size) = printer.write_branch(planned, text) {
            let end = block.surround::<SPOILT_BY_TOKENS>(index, size, first_part(room));
            let target = (section.address + at as u64 + 4).wrapping_add_signed(4 * i64::from(planned.bits as i16));
            return Some((size.words, end + head.write_target(target, &mut room[end..])?));
        }
        let size = match printer.write(planned, text) {
            Some(size) => size,
            None => texts.of(planned.bits, block.lengths[index], &section.data[at..])?.copy(text),
        };
        Some((size.words, block.surround::<SPOILT_BY_ANY>(index, size, first_part(room))))
    }
}

/// For an instruction that a wrong guess of a length passed over.
#[cold]
#[inline(never)]
fn plan_late(printer: &PlainPrinter, bits: u64) -> Option<Planned> {
    printer.plan(bits)
}

impl Head<'_> {
    /// Gives the length, if the target lies within the run and `room` has a byte to spare.
    #[inline(never)]
    fn write_target(&self, target: u64, room: &mut [u8]) -> Option<usize> {
        let is_within = self.addresses.start < target && target < self.addresses.end;
        let (digits, count) = hex_digits(is_within.then(|| (target - self.addresses.start).try_into().ok())??);
        let (before, after) = room.split_at_mut_checked(2 + self.name.len())?;
        let after = after.first_chunk_mut::<13>()?;
        before[..2].copy_from_slice(b" <");
        before[2..].copy_from_slice(&self.name);
        after[..3].copy_from_slice(b"+0x");
        after[3..11].copy_from_slice(&digits);
        after[3 + count] = b'>';
        Some(before.len() + 4 + count)
    }
}
