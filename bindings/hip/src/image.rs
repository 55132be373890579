//! Finds the code object for the device in a bundle or a code object that a program points at.

use std::collections::BTreeSet;
use std::fs;

use gfxasm_isa::{Feature, Processor, Setting, Target};
use gfxasm_object::CodeObject;
use gfxasm_object::container::{Package, fits, target_name};
use gfxasm_object::elf::Elf;

use crate::error::Error;

/// Why an image cannot be used. The text completes "the image".
pub type Refusal = (Error, String);

pub struct Mapping {
    /// Where the memory that can be read without a gap ends.
    pub end: u64,
    pub is_writable: bool,
    /// The file that the address lies in.
    pub file: Option<String>,
}

/// An image comes with no length, and a damaged header must not lead out of the program's memory.
pub fn mapping(address: u64) -> Option<Mapping> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let readable = maps.lines().filter_map(|line| {
        let (range, rest) = line.split_once(" r")?;
        let (start, end) = range.split_once('-')?;
        Some((u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?, rest))
    });
    let mut readable = readable.skip_while(|(range, _)| !range.contains(&address));
    let (first, rest) = readable.next()?;
    let end = readable.fold(first.end, |end, (range, _)| if range.start == end { range.end } else { end });
    Some(Mapping { end, is_writable: rest.starts_with('w'), file: rest.find('/').map(|at| rest[at..].to_owned()) })
}

/// Calls `take` with the object that suits the target best. Any bytes may follow the image.
pub fn choose<T>(bytes: &[u8], target: Target, take: impl FnOnce(&[u8]) -> Result<T, Refusal>) -> Result<T, Refusal> {
    let invalid = |cause| (Error::InvalidImage, format!("cannot be read: {cause}"));
    let size = if CodeObject::has_magic(bytes) { Elf::parse(bytes).map_err(invalid)?.extent() } else { bytes.len() };
    let package = Package::at(&bytes[..size], 0).map_err(|damage| invalid(damage.cause))?;
    let (mut objects, mut damage) = (Vec::new(), None);
    for found in package.objects() {
        match found {
            Ok(found) => objects.push(found.object),
            Err(found) => damage = Some(found.cause),
        }
    }
    let ranked = objects.iter().filter_map(|object| Some((rank(object.target().ok()?, target)?, object)));
    match (ranked.min_by_key(|(rank, _)| *rank), damage) {
        (Some((_, object)), _) => take(object.bytes()),
        (None, Some(cause)) => Err(invalid(cause)),
        (None, None) => {
            let targets = Vec::from_iter(objects.iter().map(target_name).collect::<BTreeSet<_>>());
            let others = if targets.is_empty() { "no AMD GPU".into() } else { targets.join(", ") };
            Err((Error::NoBinaryForGpu, format!("has no code for {target}; it has code for {others}")))
        }
    }
}

/// The processor's own code comes before its family's, and code for `xnack+` last, as few devices run so.
fn rank(built: Target, device: Target) -> Option<(bool, bool)> {
    let modes = Target::new(device.processor()).with_xnack(built.xnack()).with_sramecc(built.sramecc());
    let is_for_it = built.processor() == device.processor() || is_of_family(device.processor(), built.processor());
    (is_for_it && fits(modes, device)).then_some((built.processor().is_generic(), built.xnack() == Setting::On))
}

fn is_of_family(processor: Processor, family: Processor) -> bool {
    let marks = [Feature::Mai, Feature::Gfx940, Feature::Gfx1030, Feature::Gfx1170, Feature::Gfx1250];
    family.is_generic()
        && family.version().0 == processor.version().0
        && marks.into_iter().all(|mark| family.has(mark) == processor.has(mark))
}
