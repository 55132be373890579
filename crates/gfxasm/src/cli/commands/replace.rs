use std::path::{Path, PathBuf};

use gfxasm_analysis::check;
use gfxasm_code::Program;
use gfxasm_object::CodeObject;
use gfxasm_object::container::{self, Misfit, ReplaceError};
use gfxasm_support::file;

use crate::cli::failure::{Exit, Failure, Outcome, to_stderr, warn};
use crate::cli::input::{Found, Input, Selection};
use crate::cli::{files, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle, or a host library, executable or archive
    file: PathBuf,
    /// The new code object. It replaces the one with the same target and kernels
    object: PathBuf,
    /// The changed copy of FILE, which may be FILE itself
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Take an object that differs in this way from what the host program was built with
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = Misfit::RULES)]
    allow: Vec<String>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(mut arguments: Arguments) -> Outcome {
    let (input, bytes) = (Input::read(&arguments.file)?, files::read(&arguments.object)?);
    let unreadable = |cause| Failure::in_file(&arguments.object, cause);
    let new = CodeObject::parse(&bytes).map_err(unreadable)?;
    let selected = &mut arguments.selection.target.target;
    *selected = selected.or(new.target().ok());
    let likeness =
        |found: &Found| (container::has_same_target(found.object(), &new), container::likeness(found.object(), &new));
    input.with_only(&arguments.selection, likeness, |found| {
        let old = found.object();
        if let Some(cause) = container::refusal(old, &found.describe(), &new) {
            return Err(Failure::in_file(&arguments.object, cause));
        }
        refuse_misfits(&arguments, &container::misfits(old, found.embedded.id, &new))?;
        warn_of_errors(&arguments.object, &new)?;
        let replacement =
            progress::during("packing", || found.package.replace(&input.file.bytes, found.embedded.entry, &bytes))
                .map_err(|error| match error {
                    ReplaceError::TooLarge { .. } => {
                        Failure::new(Exit::No, format_args!("{}: {error}", files::shown(&input.path)))
                    }
                    _ => Failure::in_file(&input.path, error),
                })?;
        file::write_copy(&arguments.output, &input.path, |out| replacement.write_to(out))
            .map_err(|error| Failure::unwritten(&arguments.output, error))
    })
}

fn refuse_misfits(arguments: &Arguments, misfits: &[Misfit]) -> Outcome {
    let is_allowed = |misfit: &Misfit| arguments.allow.iter().any(|name| name == misfit.rule);
    for misfit in misfits {
        let severity = if is_allowed(misfit) { "warning" } else { "error" };
        to_stderr(format_args!(
            "{}: {severity}: {} [{}]",
            files::shown(&arguments.object),
            misfit.message,
            misfit.rule
        ));
    }
    if misfits.iter().all(is_allowed) {
        return Ok(());
    }
    to_stderr("hint: the host program could not use this object; if it can, give --allow with the name in brackets");
    Err(Failure::reported(Exit::No))
}

fn warn_of_errors(path: &Path, object: &CodeObject) -> Outcome {
    if let Err(cause) = object.target() {
        warn(path, format_args!("`check` cannot look at it: {cause}"));
        return Ok(());
    }
    let program = Program::new(object.clone(), None, None).map_err(|cause| Failure::in_file(path, cause))?;
    let findings = check::check(&program, check::Options::default()).findings;
    for finding in findings.iter().filter(|finding| finding.severity == gfxasm_code::Severity::Error) {
        let kernel = finding.kernel.as_deref().map(|name| format!(" in {}", super::escaped(name))).unwrap_or_default();
        warn(path, format_args!("`check` finds an error{kernel}: {} [{}]", finding.message, finding.rule));
    }
    Ok(())
}
