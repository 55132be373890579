//! The instructions of some code, each with the codec that reads it rightly.

use gfxasm_code::flow::HighBits;
use gfxasm_code::{Region, Step};
use gfxasm_isa::{Codec, Target};
use gfxasm_support::Pattern;

use crate::{Error, Object};

/// The instructions of loose machine code. Unlike [`Codec::instructions`], it follows gfx1250's `s_set_vgpr_msb`, so
/// each one's codec gives its registers their full numbers.
///
/// ```
/// use gfxasm::isa::Role;
///
/// let target = "gfx1250".parse()?;
/// let code = gfxasm::assemble("s_set_vgpr_msb 0x40\nv_mov_b32 v1, 0", target)?.bytes;
/// let (step, codec) = gfxasm::decode(&code, target).last().unwrap();
/// let result = codec.view(&step.decoded?).operand(Role::Result).and_then(|it| it.place.registers());
/// assert_eq!(result.map(|range| range.first), Some(257));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn decode(code: &[u8], target: Target) -> impl Iterator<Item = (Step<'_>, Codec)> {
    steps(&Region::loose(code, Codec::strict(target)))
}

impl Object {
    /// As [`decode`], for all its code or for the functions that fit a pattern.
    pub fn decode(&self, functions: Option<&str>) -> Result<impl Iterator<Item = (Step<'_>, Codec)> + use<'_>, Error> {
        let pattern = functions.map(Pattern::new);
        let is_chosen = |region: &&Region| {
            pattern.as_ref().is_none_or(|pattern| region.function.is_some_and(|name| pattern.matches_symbol(name)))
        };
        Ok(self.program()?.code().filter(is_chosen).map(steps).collect::<Vec<_>>().into_iter().flatten())
    }
}

fn steps<'a>(region: &Region<'a>) -> impl Iterator<Item = (Step<'a>, Codec)> + use<'a> {
    let (mut high_bits, codec) = (HighBits::of_steps(region).into_iter(), region.codec);
    region.steps().map(move |step| (step, high_bits.next().map_or(codec, |bits| bits.apply(codec))))
}
