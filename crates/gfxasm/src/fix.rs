//! Source with the waits and nops that it lacks.

use gfxasm_analysis::check;
use gfxasm_analysis::fix::{Failure, Fixed};
use gfxasm_asm::{Options, Source};
use gfxasm_code::triage::Triage;
use gfxasm_object::CodeObject;

use crate::Error;

pub(crate) const NOT_SOURCE: &str = "it is not source; `gfxasm lift` makes source of a code object";

/// Inserts the weakest waits and the fewest nops that some source needs, each with a comment. A finding that a comment
/// `; gfxasm: allow NAME` waives is left as it is.
///
/// ```
/// use gfxasm::{Options, Source};
///
/// let source = Source::new("k.s", &b"ds_read_b32 v1, v0\nv_not_b32 v2, v1\ns_endpgm\n"[..]);
/// let fixed = gfxasm::fix(&source, &Options::strict(Some("gfx942".parse()?)))?;
/// let lines: Vec<_> = str::from_utf8(fixed.source.text())?.lines().collect();
/// assert_eq!(lines[1], "s_waitcnt lgkmcnt(0) ; gfxasm fix: for v1");
/// assert!(fixed.is_whole());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn fix(source: &Source, options: &Options) -> Result<Fixed, Error> {
    fix_allowing(source, options, &[])
}

/// As [`fix`], but it leaves the rules and hazards with these names alone. The name of a strict error makes that a
/// warning.
pub fn fix_allowing(source: &Source, options: &Options, names: &[String]) -> Result<Fixed, Error> {
    if CodeObject::has_magic(source.text()) {
        return Err(Error::Usage(NOT_SOURCE.into()));
    }
    let mut options = options.clone();
    let triage = allow(&mut options, names, &check::names())?;
    gfxasm_analysis::fix::fix(source, &options, &triage).map_err(|failure| match failure {
        Failure::NoTarget(_) => Error::NoTarget,
        Failure::Source(diagnostics) => Error::Source(diagnostics),
        Failure::Format(cause) => Error::Format(cause),
    })
}

/// `names` has those of strict errors, and those of `findings` that are to be left alone.
pub(crate) fn allow(options: &mut Options, names: &[String], findings: &[&str]) -> Result<Triage, Error> {
    if let Some(unknown) = names.iter().find(|name| !options.allow(name) && !findings.contains(&name.as_str())) {
        let strict: Vec<_> = Options::rule_names().collect();
        let (unknown, known) = (unknown.escape_debug(), [&strict, findings].concat().join(", "));
        let kinds = if findings.is_empty() { "strict error" } else { "strict error, rule or hazard" };
        return Err(Error::Usage(format!("no {kinds} is called '{unknown}'; the names are {known}")));
    }
    Ok(Triage { allow: names.to_vec(), ..Triage::default() })
}
