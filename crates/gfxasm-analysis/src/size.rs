//! The exact bytes of each function, and what they are spent on.

use std::collections::BTreeMap;

use gfxasm_code::launch::key_of;
use gfxasm_code::program::CODE_END;
use gfxasm_code::{Content, Program, Region, Step};
use gfxasm_isa::{Feature, Unit};
use gfxasm_object::descriptor::{Descriptor, Directive};
use gfxasm_support::parallel;
use gfxasm_support::text::name_as_text;
use serde::Serialize;

use crate::listing::Filter;
use crate::mix::Mix;

/// The unit in which a descriptor asks for instructions to be fetched ahead.
const PREFETCH_GRANULE: usize = 128;

/// One function, or a stretch of code that no symbol names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Function {
    /// The raw symbol.
    pub name: Option<String>,
    /// Its bytes, with literals and extension words, but without the padding after it.
    pub code_bytes: usize,
    /// Whether it is a kernel.
    pub kernel: bool,
    /// Where it starts.
    pub address: u64,
    /// How many instructions it has.
    pub instructions: usize,
    /// The part of `code_bytes` that is literals.
    pub literal_bytes: usize,
    /// The part that is SDWA and DPP words, and further address words of images.
    pub extension_bytes: usize,
    /// The part that is no instruction.
    pub unknown_bytes: usize,
    /// The padding after it.
    pub padding_bytes: usize,
    /// How many instructions there are of each [`Unit`], by its name.
    pub mix: BTreeMap<&'static str, usize>,
    /// For a kernel, from gfx11 on.
    pub prefetch: Option<Prefetch>,
}

/// The instructions that are fetched before a wave starts, in the units of `.amdhsa_inst_pref_size`: 128 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Prefetch {
    /// What the descriptor asks for.
    pub descriptor: u32,
    /// What covers the kernel's code, as far as the field allows.
    pub covering: u32,
}

/// Measures the functions that the filter chooses, in the order of their code.
pub fn of(program: &Program, filter: Filter) -> Vec<Function> {
    let regions = program.regions();
    let is_chosen = |&index: &usize| regions[index].content == Content::Code && filter.chooses(&regions[index]);
    let chosen: Vec<_> = (0..regions.len()).filter(is_chosen).collect();
    let kernels = program.object().kernels().into_iter();
    let descriptors: BTreeMap<_, _> =
        kernels.filter_map(|kernel| Some(((kernel.entry, Some(kernel.name)), Descriptor::of(&kernel)?))).collect();
    let processor = program.target().processor();
    parallel::map(
        &chosen,
        |&index| regions[index].bytes.len(),
        |&index| {
            let region = &regions[index];
            let mut function = Function::of(region);
            let after = regions[index + 1..].iter();
            let padding = after.take_while(|next| next.content == Content::Padding && next.section == region.section);
            function.padding_bytes += padding.map(|padding| padding.bytes.len()).sum::<usize>();
            let descriptor = descriptors.get(&key_of(region)).filter(|_| processor.has(Feature::Gfx11));
            function.prefetch =
                descriptor.zip(Directive::PrefetchSize.bits(processor)).map(|(descriptor, bits)| Prefetch {
                    descriptor: descriptor.get(bits),
                    covering: function.code_bytes.div_ceil(PREFETCH_GRANULE).min((1 << bits.width) - 1) as u32,
                });
            function
        },
    )
}

impl Function {
    pub(crate) fn of(region: &Region) -> Function {
        let mut tally = Tally::new(region);
        region.steps().for_each(|step| tally.count(&step));
        tally.finish()
    }
}

/// Measures a function while its steps go by.
pub(crate) struct Tally {
    function: Function,
    mix: Mix,
    /// The offset at which the code ends.
    end: u64,
}

impl Tally {
    pub fn new(whole: &Region) -> Tally {
        // A hand-written `.size` can take in the `s_code_end` after the code.
        let (mut region, ends_in_filler) = (*whole, whole.bytes.ends_with(&CODE_END.to_le_bytes()));
        if ends_in_filler {
            let code = whole.steps().filter(|step| step.bytes != CODE_END.to_le_bytes()).last();
            region.bytes = &whole.bytes[..code.map_or(0, |last| (last.end() - whole.offset) as usize)];
        }
        let function = Function {
            name: region.function.map(name_as_text),
            code_bytes: region.bytes.len(),
            kernel: region.is_kernel,
            address: region.address,
            instructions: 0,
            literal_bytes: 0,
            extension_bytes: 0,
            unknown_bytes: 0,
            padding_bytes: whole.bytes.len() - region.bytes.len(),
            mix: BTreeMap::new(),
            prefetch: None,
        };
        Tally { function, mix: Mix::default(), end: region.end() }
    }

    #[inline]
    pub fn count(&mut self, step: &Step) {
        match &step.decoded {
            _ if step.offset >= self.end => {}
            Err(_) => self.function.unknown_bytes += step.bytes.len(),
            Ok(instruction) => {
                self.function.instructions += 1;
                self.function.literal_bytes += instruction.literal().map_or(0, |literal| literal.size.into());
                self.function.extension_bytes += instruction.extension_size();
                self.mix.add(Unit::of(instruction), 1);
            }
        }
    }

    pub fn finish(self) -> Function {
        Function { mix: self.mix.by_name(), ..self.function }
    }
}
