//! A code object's executable sections, cut into code, padding and data.

use std::collections::HashMap;

use gfxasm_isa::{Codec, Control, DecodeError, Family, Feature, Filler, Instruction, Target, Wave};
use gfxasm_object::descriptor::Descriptor;
use gfxasm_object::elf::{Relocation, Section, Symbol, consts};
use gfxasm_object::{CodeObject, Function, Kernel, ReadError, ReadErrorKind, pal, relocation};

/// The word of `s_nop 0`.
pub const NOP: u32 = 0xbf80_0000;
/// The word of `s_code_end`.
pub const CODE_END: u32 = 0xbf9f_0000;
/// In words.
const LEAST_END_PADDING: usize = 16;
/// How many instructions are looked at to choose the filler of unused VOP3 sources.
const FILLER_SAMPLE: usize = 20_000;

/// A section's index and an offset in it.
pub type Place = (usize, u64);

/// A relocation whose offset counts from the start of its section, with its symbol. It always has an addend.
pub type Relocated<'a> = (Relocation, Option<Symbol<'a>>);

/// A code object with its instructions found.
#[derive(Clone, Debug)]
pub struct Program<'a> {
    object: CodeObject<'a>,
    codec: Codec,
    regions: Vec<Region<'a>>,
    /// By section index.
    relocations: Vec<Vec<Relocated<'a>>>,
}

/// What a [`Region`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Instructions.
    Code,
    /// Zeros, `s_nop 0` or `s_code_end` that no path reaches, between functions.
    Padding,
    /// An object symbol's bytes, a kernel descriptor, or what is too short to be a word.
    Data,
}

/// A part of an executable section. A section's regions cover it, in order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Region<'a> {
    /// What it holds.
    pub content: Content,
    /// The index of its section.
    pub section: usize,
    /// Where it starts in the section.
    pub offset: u64,
    /// The section's address plus `offset`.
    pub address: u64,
    /// Where it starts in the file.
    pub file_offset: u64,
    /// Its bytes.
    pub bytes: &'a [u8],
    /// The raw symbol of the function that it is the code of.
    pub function: Option<&'a [u8]>,
    /// Whether that function is a kernel.
    pub is_kernel: bool,
    /// The bytes that a launch skips if the firmware has preloaded the kernel's arguments.
    pub prologue: u64,
    /// The strict codec, with the wave size that this code runs with.
    pub codec: Codec,
}

/// One instruction, or bytes that are none.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// Where it starts in the section.
    pub offset: u64,
    /// The section's address plus `offset`.
    pub address: u64,
    /// The instruction's bytes, or those that were skipped.
    pub bytes: &'a [u8],
    /// The instruction, or why there is none.
    pub decoded: Result<Instruction, DecodeError>,
}

impl Step<'_> {
    /// The offset of the next step.
    #[inline]
    pub fn end(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

#[derive(Clone)]
struct Steps<'a> {
    codec: Codec,
    rest: &'a [u8],
    offset: u64,
    address: u64,
}

impl<'a> Iterator for Steps<'a> {
    type Item = Step<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Step<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let decoded = self.codec.decode(self.rest);
        let size = match decoded {
            Ok(instruction) => instruction.size(),
            Err(DecodeError::Unknown { size }) => size.min(self.rest.len()),
            Err(_) => self.rest.len(),
        };
        let step = Step { offset: self.offset, address: self.address, bytes: &self.rest[..size], decoded };
        (self.rest, self.offset, self.address) = (&self.rest[size..], step.end(), step.address + size as u64);
        Some(step)
    }
}

impl<'a> Region<'a> {
    /// Instructions that come with no file around them, at address 0.
    pub fn loose(bytes: &'a [u8], codec: Codec) -> Region<'a> {
        let (function, is_kernel) = (None, false);
        Region {
            content: Content::Code,
            section: 0,
            offset: 0,
            address: 0,
            file_offset: 0,
            bytes,
            function,
            is_kernel,
            prologue: 0,
            codec,
        }
    }

    /// The offset in the section at which it ends.
    pub fn end(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }

    /// Decodes it from start to end. The steps cover every byte.
    pub fn steps(&self) -> impl Iterator<Item = Step<'a>> + Clone + use<'a> {
        Steps { codec: self.codec, rest: self.bytes, offset: self.offset, address: self.address }
    }

    /// Decodes what starts at an offset in the section. There is nothing at the region's end.
    #[doc(hidden)]
    #[inline]
    pub fn step_at(&self, offset: u64) -> Option<Step<'a>> {
        let skipped = offset.checked_sub(self.offset)?;
        Steps { codec: self.codec, rest: self.bytes.get(skipped as usize..)?, offset, address: self.address + skipped }
            .next()
    }

    /// The part from `start` to `end`, which count from the section's start.
    pub fn part(&self, start: u64, end: u64, content: Content) -> Region<'a> {
        let skipped = start - self.offset;
        let is_code = content == Content::Code;
        Region {
            content,
            offset: start,
            address: self.address + skipped,
            file_offset: self.file_offset + skipped,
            bytes: &self.bytes[skipped as usize..(end - self.offset) as usize],
            function: self.function.filter(|_| is_code),
            is_kernel: self.is_kernel && is_code,
            prologue: if is_code { self.prologue } else { 0 },
            ..*self
        }
    }

    /// Where the padding starts, in code whose size nothing states.
    fn end_of_code(&self) -> u64 {
        let (words, odd_bytes) = self.bytes.as_chunks();
        let padding = words.iter().rev().take_while(|word| is_padding(word)).count();
        let end_of_words = self.end() - odd_bytes.len() as u64;
        let earliest = end_of_words - 4 * padding as u64;
        if padding == 0 {
            return end_of_words;
        }
        // A zero can be a literal, and an `s_nop` that execution runs into is code.
        let stops = |step: &Step| step.decoded.is_ok_and(|instruction| !Control::of(&instruction).continues());
        match self.steps().find(|step| step.end() >= earliest) {
            Some(last) if stops(&last) => last.end(),
            _ => self
                .steps()
                .find(|step| step.offset >= earliest && step.bytes == CODE_END.to_le_bytes())
                .map_or(end_of_words, |step| step.offset),
        }
    }
}

/// Whether a word is one of those that fill the gaps between functions.
pub fn is_padding(word: &[u8; 4]) -> bool {
    matches!(u32::from_le_bytes(*word), 0 | NOP | CODE_END)
}

impl<'a> Program<'a> {
    /// Finds the code. `target` and `wave` replace what the file says.
    ///
    /// A kernel has the wave size of its descriptor, a PAL shader that of its metadata, and any other function that of
    /// its callers.
    pub fn new(object: CodeObject<'a>, target: Option<Target>, wave: Option<Wave>) -> Result<Program<'a>, ReadError> {
        let target = target.map_or_else(|| object.target(), Ok)?;
        if object.sections().is_empty() {
            return Err(
                ReadErrorKind::Unsupported.because("the file has no section table, so its code cannot be found")
            );
        }
        let functions = object.functions();
        let shaders = pal::Shaders::of(&object);
        let wave_of = |function: &Function| function.wave.or_else(|| shaders.wave_of(function.name));
        let first_wave = functions.iter().find_map(wave_of).or(shaders.first_wave());
        let target = match wave {
            Some(wave) => target.with_wave(wave).map_err(|cause| ReadErrorKind::UnknownTarget.because(cause))?,
            None => first_wave.and_then(|wave| target.with_wave(wave).ok()).unwrap_or(target),
        };
        let mut relocations = Vec::new();
        for (section, found) in object.sections().iter().zip(object.relocations_by_section()?) {
            relocations.push(
                found
                    .into_iter()
                    .map(|(mut entry, symbol)| {
                        entry.addend.get_or_insert_with(|| relocation::stored(entry.kind, section.data, entry.offset));
                        (entry, symbol.copied())
                    })
                    .collect(),
            );
        }
        let mut program = Program { object, codec: Codec::strict(target), regions: Vec::new(), relocations };
        let mut claims = program.claims(&functions, |function| wave_of(function).filter(|_| wave.is_none()));
        claims.sort_by_key(|(region, _)| (region.section, region.offset, region.content != Content::Code));
        for section in program.object.sections().iter().filter(|section| section.is_code()) {
            let own = &claims[claims.partition_point(|(region, _)| region.section < section.index)..];
            let own = &own[..own.partition_point(|(region, _)| region.section == section.index)];
            cut(program.whole(section), own, &mut program.regions);
        }
        program.choose_filler();
        program.spread_wave_sizes(&shaders);
        Ok(program)
    }

    fn whole(&self, section: &Section<'a>) -> Region<'a> {
        let loose = Region::loose(section.data, self.codec);
        Region { section: section.index, address: section.address, file_offset: section.offset, ..loose }
    }

    /// The ranges that symbols speak for, each with whether its size is stated.
    fn claims(
        &self,
        functions: &[Function<'a>],
        wave_of: impl Fn(&Function) -> Option<Wave>,
    ) -> Vec<(Region<'a>, bool)> {
        let sections = self.object.sections();
        let range = |(section, offset): Place, size: u64, content| {
            let whole = self.whole(&sections[section]);
            whole.part(offset, offset.saturating_add(size).min(whole.end()), content)
        };
        let (mut claims, kernels) = (Vec::new(), self.object.kernels());
        let prologue = |kernel: &Kernel| {
            Some((kernel.entry?, Descriptor::of(kernel)?.preload_prologue(self.target().processor())))
        };
        let prologues: HashMap<_, _> = kernels.iter().filter_map(prologue).filter(|entry| entry.1 > 0).collect();
        for function in functions {
            let mut region = range((function.section, function.offset), function.code.len() as u64, Content::Code);
            (region.function, region.is_kernel) = (Some(function.name), function.wave.is_some());
            region.prologue = prologues.get(&(function.section, function.offset)).copied().unwrap_or(0);
            if let Some(target) = wave_of(function).and_then(|wave| self.target().with_wave(wave).ok()) {
                region.codec = Codec::strict(target);
            }
            // Compilers end a section with padding, which an empty kernel can stand in front of.
            let words = region.bytes.as_chunks().0;
            if region.is_kernel && !function.sized && words.len() >= LEAST_END_PADDING && words.iter().all(is_padding) {
                region.bytes = &[];
            }
            claims.push((region, function.sized));
        }
        let objects = self.object.symbols().iter().filter(|symbol| symbol.kind == consts::STT_OBJECT);
        let objects =
            objects.filter_map(|symbol| self.object.place(symbol).map(|(home, at)| ((home.index, at), symbol.size)));
        let descriptors = kernels.iter().map(|k| (k.descriptor_place, k.descriptor.len() as u64));
        for (place, size) in objects.chain(descriptors).filter(|(place, _)| sections[place.0].is_code()) {
            claims.push((range(place, if size == 0 { u64::MAX } else { size }, Content::Data), size != 0));
        }
        claims
    }

    /// Takes the filler under which more of the first instructions have nothing unusual in them.
    fn choose_filler(&mut self) {
        if !self.target().processor().has(Feature::Gfx10) {
            return;
        }
        let default = self.codec.dialect();
        let other = default.with_filler(if default.filler() == Filler::Zero { Filler::Inline } else { Filler::Zero });
        let mut lead = 0;
        let steps = self.code().flat_map(|region| region.steps().map(|step| (region.codec.target(), step.decoded)));
        for (target, decoded) in steps.take(FILLER_SAMPLE) {
            let Some(instruction) =
                decoded.ok().filter(|instruction| matches!(instruction.family(), Family::Vop3 | Family::Vop3p))
            else {
                continue;
            };
            let fits =
                |dialect| i32::from(Codec::new(target, dialect).canonical(&instruction).words() == instruction.words());
            lead += fits(other) - fits(default);
        }
        if lead > 0 {
            for codec in self.regions.iter_mut().map(|region| &mut region.codec).chain([&mut self.codec]) {
                *codec = Codec::new(codec.target(), other);
            }
        }
    }

    /// Where kernels differ in their wave size, gives each function that of its first caller.
    fn spread_wave_sizes(&mut self, shaders: &pal::Shaders) {
        if self.code().all(|region| region.codec.target() == self.target()) {
            return;
        }
        let is_shader = |region: &Region| region.function.is_some_and(|name| shaders.wave_of(name).is_some());
        let mut settled: Vec<bool> = self.regions.iter().map(|region| region.is_kernel || is_shader(region)).collect();
        let mut callers: Vec<usize> = (0..settled.len()).filter(|&index| settled[index]).collect();
        while let Some(caller) = callers.pop() {
            let caller = self.regions[caller];
            let named = self.relocations_in(caller.section, caller.offset, caller.end()).iter();
            let named = named.filter_map(|entry| self.pointee(entry));
            let summed = self
                .references(&caller)
                .found
                .into_iter()
                .filter_map(|found| self.locate(caller.section, found.target));
            for place in named.chain(summed).collect::<Vec<_>>() {
                if let Some(callee) = self.region_index(place).filter(|&callee| !settled[callee]) {
                    (settled[callee], self.regions[callee].codec) = (true, caller.codec);
                    callers.push(callee);
                }
            }
        }
    }

    /// The file.
    #[doc(hidden)]
    pub fn object(&self) -> &CodeObject<'a> {
        &self.object
    }

    /// The processor, with the first kernel's wave size.
    pub fn target(&self) -> Target {
        self.codec.target()
    }

    /// The strict codec for [`Program::target`], with the filler that the code uses.
    pub fn codec(&self) -> Codec {
        self.codec
    }

    /// All regions, by section and offset.
    pub fn regions(&self) -> &[Region<'a>] {
        &self.regions
    }

    /// The regions that hold instructions.
    pub fn code(&self) -> impl Iterator<Item = &Region<'a>> {
        self.regions.iter().filter(|region| region.content == Content::Code)
    }

    /// The index of the region that holds a place.
    pub fn region_index(&self, place: Place) -> Option<usize> {
        let index = self.regions.partition_point(|region| (region.section, region.offset) <= place).checked_sub(1)?;
        (self.regions[index].section == place.0 && place.1 < self.regions[index].end()).then_some(index)
    }

    /// The index of the code that runs from this place. It is empty only if no other starts there.
    pub fn function_at(&self, place: Place) -> Option<usize> {
        let end = self.regions.partition_point(|region| (region.section, region.offset) <= place);
        let mut here = self.regions[..end].iter().rev().take_while(|region| (region.section, region.offset) == place);
        Some(end - 1 - here.position(|region| region.content == Content::Code)?)
    }

    /// The relocations of a section whose offsets are from `start` up to `end`.
    pub fn relocations_in(&self, section: usize, start: u64, end: u64) -> &[Relocated<'a>] {
        let all = self.relocations.get(section).map_or(&[][..], Vec::as_slice);
        let rest = &all[all.partition_point(|(relocation, _)| relocation.offset < start)..];
        &rest[..rest.partition_point(|(relocation, _)| relocation.offset < end)]
    }

    /// The place of a relocation's symbol plus its addend, if that is in this file.
    pub fn pointee(&self, (entry, symbol): &Relocated) -> Option<Place> {
        let addend = entry.addend.unwrap_or(0);
        match symbol {
            Some(symbol) => self.object.place(symbol).map(|(home, at)| (home.index, at.wrapping_add_signed(addend))),
            None => self.locate(0, addend as u64).filter(|_| entry.kind == relocation::RELATIVE64),
        }
    }

    /// The place of an address that code in section `from` computes. A section's end counts as in it.
    pub fn locate(&self, from: usize, address: u64) -> Option<Place> {
        let sections = self.object.sections();
        let reaches = |section: &&Section| (section.address..=section.address + section.size).contains(&address);
        let home = if self.object.is_relocatable() {
            sections.get(from).filter(reaches)
        } else {
            self.object.sections_reaching(address).next()
        };
        home.map(|section| (section.index, address - section.address))
    }
}

/// Cuts a whole section at its claims, which are in order. A claim ends where the next starts.
fn cut<'a>(whole: Region<'a>, claims: &[(Region<'a>, bool)], regions: &mut Vec<Region<'a>>) {
    let mut done = 0;
    for (index, (claim, sized)) in claims.iter().enumerate() {
        if claim.offset < done {
            continue;
        }
        push_unclaimed(whole.part(done, claim.offset, Content::Code), true, regions);
        let later = &claims[index + 1..];
        let next =
            later.get(later.partition_point(|(next, _)| next.offset <= claim.offset)).map(|(next, _)| next.offset);
        done = next.map_or(claim.end(), |next| next.min(claim.end()));
        let claim = claim.part(claim.offset, done, claim.content);
        if *sized || claim.content != Content::Code {
            regions.push(claim);
        } else {
            push_unclaimed(claim, false, regions);
        }
    }
    push_unclaimed(whole.part(done, whole.end(), Content::Code), !claims.is_empty(), regions);
}

/// Splits bytes whose extent no symbol states into padding, code, and padding again.
fn push_unclaimed<'a>(region: Region<'a>, may_start_with_padding: bool, regions: &mut Vec<Region<'a>>) {
    let (mut start, end) = (region.offset, region.end());
    let mut push = |from: u64, to: u64, content: Content| {
        let part = region.part(from, to, content);
        let is_data = content == Content::Padding && part.bytes.len() < 4 && part.bytes.iter().any(|&byte| byte != 0);
        if from < to || part.function.is_some() {
            regions.push(if is_data { region.part(from, to, Content::Data) } else { part });
        }
    };
    if may_start_with_padding {
        let aligned = start.next_multiple_of(4).min(end);
        push(start, aligned, Content::Padding);
        let words = region.part(aligned, end, Content::Code).bytes.as_chunks().0;
        start = aligned + 4 * words.iter().take_while(|word| is_padding(word)).count() as u64;
        push(aligned, start, Content::Padding);
    }
    let end_of_code = region.part(start, end, Content::Code).end_of_code();
    let end_of_words = end - (end - end_of_code) % 4;
    push(start, end_of_code, Content::Code);
    push(end_of_code, end_of_words, Content::Padding);
    push(end_of_words, end, Content::Padding);
}
