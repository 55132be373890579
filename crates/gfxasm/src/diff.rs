//! Two builds, function by function.

use gfxasm_analysis::diff::{self, Build, Differences, Measure, Rename};
use gfxasm_support::Pattern;

use crate::file::filter;
use crate::{Error, Object};

/// What `gfxasm diff` finds, in all functions or in those that fit a pattern. `Display` gives its text.
///
/// ```
/// use gfxasm::{File, Options};
///
/// let options = Options::strict("gfx942".parse().ok());
/// let open = |text: &str| File::from_bytes(text.into(), &options)?.objects_for(None);
/// let differences = gfxasm::diff(&open("s_endpgm")?, &open("s_nop 1\ns_endpgm")?, None, &[])?;
/// assert!(differences.to_string().contains("s_nop 1"));
/// # Ok::<(), gfxasm::Error>(())
/// ```
pub fn diff<'a, Side: IntoIterator<Item = &'a Object>>(
    before: Side,
    after: Side,
    functions: Option<&str>,
    renames: &[Rename],
) -> Result<Differences, Error> {
    let pattern = functions.map(Pattern::new);
    let builds = |side: Side| -> Result<Vec<_>, Error> {
        side.into_iter().map(|object| Ok(Build::new(&object.program()?, filter(pattern.as_ref())))).collect()
    };
    compare_builds(&builds(before)?, &builds(after)?, pattern.as_ref(), renames)
}

pub(crate) fn compare_builds(
    before: &[Build],
    after: &[Build],
    pattern: Option<&Pattern>,
    renames: &[Rename],
) -> Result<Differences, Error> {
    if let (Some(pattern), true) = (pattern, before.iter().chain(after).all(Build::is_empty)) {
        return Err(Error::Usage(format!("nothing in either file matches --kernel '{pattern}'")));
    }
    diff::compare(before, after, renames).map_err(|error| Error::Usage(error.to_string()))
}

/// Whether the second build is no worse in any of `measures`. With none, whether the builds are the same.
pub fn passes(differences: &Differences, measures: &[Measure]) -> Result<bool, Error> {
    match measures {
        [] => Ok(differences.is_empty()),
        _ if differences.paired() == 0 => {
            Err(Error::Usage("the builds have no function in common, so --fail-if judges nothing; use --pair".into()))
        }
        _ => Ok(differences.worse_in(measures).next().is_none()),
    }
}
