//! Which of several code objects a run means.

use gfxasm_object::CodeObject;
use gfxasm_support::Pattern;

use crate::{Error, Object};

/// The one code object that has a kernel, and that kernel's symbol if a pattern names it.
pub fn find_kernel<'a>(
    objects: impl IntoIterator<Item = &'a Object>,
    pattern: Option<&str>,
) -> Result<(&'a Object, Option<String>), Error> {
    let pattern = pattern.map(Pattern::new);
    let parse = |object: &'a Object| Ok((object, CodeObject::parse(&object.bytes)?));
    let mut all = objects.into_iter().map(parse).collect::<Result<Vec<_>, Error>>()?;
    if all.len() > 1 {
        let best = all.iter().map(|it| likelihood(&it.1, pattern.as_ref())).max();
        all.retain(|it| Some(likelihood(&it.1, pattern.as_ref())) == best);
    }
    match &all[..] {
        [(object, parsed)] => {
            let symbol = pattern.map(|pattern| gfxasm_exec::kernel_matching(parsed, &pattern)).transpose();
            Ok((object, symbol.map_err(|error| Error::Launch(error.into()))?))
        }
        _ => Err(Error::Usage(format!("{} code objects match; choose one by its target or its kernel", all.len()))),
    }
}

/// An object with the named kernel comes before one with other kernels, and that before one with none.
pub(crate) fn likelihood(object: &CodeObject, named: Option<&Pattern>) -> (bool, bool) {
    let kernels = object.kernels();
    (named.is_none_or(|named| kernels.iter().any(|it| named.matches_symbol(it.name))), !kernels.is_empty())
}
