//! Which kernel of a code object a launch means, and whether it is the code that the user has asked for.

use gfxasm_isa::{Target, Wave};
use gfxasm_object::{CodeObject, container};
use gfxasm_support::Pattern;

use crate::LoadError;

/// The symbol of the one kernel that a pattern fits. With none, it is the pattern's text, which loading then refuses.
pub fn kernel_matching(object: &CodeObject, pattern: &Pattern) -> Result<String, LoadError> {
    let names = object.kernels().into_iter().map(|kernel| kernel.name).filter(|name| pattern.matches_symbol(name));
    let (names, text): (Vec<_>, _) = (names.map(String::from_utf8_lossy).collect(), pattern.to_string());
    match &names[..] {
        [only] => Ok(only.to_string()),
        _ if names.is_empty() || names.iter().any(|name| *name == text) => Ok(text),
        _ => Err(LoadError::Kernel(format!("{} kernels fit '{pattern}'; name one by its symbol", names.len()))),
    }
}

/// Code runs only as the hardware would run it, so a user's choices cannot override what the file says.
pub fn check_target(object: &CodeObject, target: Option<Target>, wave: Option<Wave>) -> Result<(), LoadError> {
    let other = target.zip(object.target().ok()).filter(|&(wanted, built)| !container::fits(built, wanted));
    match (other, wave.filter(|&wave| object.kernels().iter().all(|kernel| kernel.wave != wave))) {
        (Some((_, built)), _) => Err(LoadError::Kernel(format!("it is built for {built}, and --target names another"))),
        (_, Some(wave)) => Err(LoadError::Kernel(format!("it has no kernel with waves of {} lanes", wave.lanes()))),
        _ => Ok(()),
    }
}
