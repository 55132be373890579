//! What the commands that run a launch file share.

use std::path::Path;

use gfxasm_exec::{Launch, LaunchError, Settings};
use gfxasm_support::Pattern;

use crate::cli::execution::Limits;
use crate::cli::failure::{Exit, Failure, Outcome, to_stderr};
use crate::cli::files::shown;
use crate::cli::input::{Found, Input, Selection};

/// Use with `#[command(flatten)]`.
#[derive(clap::Args)]
pub struct LaunchLimits {
    /// Chooses the values of `fill = "random"`. Any but 0 also varies the order and the lengths of the waves' turns
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The most gibibytes of buffers
    #[arg(long, value_name = "GIB", default_value_t = 16)]
    max_memory: u32,
    #[command(flatten)]
    limits: Limits,
}

impl LaunchLimits {
    pub fn settings(&self) -> Settings {
        let mut settings = self.limits.settings();
        (settings.seed, settings.max_memory) = (self.seed, u64::from(self.max_memory) << 30);
        settings
    }
}

pub fn read_launch(path: &Path) -> Outcome<Launch> {
    Launch::read(path).map_err(|error| failure(error, Some(path), path))
}

/// Blames the launch file, the flags or the code.
pub fn failure(error: LaunchError, launch: Option<&Path>, code: &Path) -> Failure {
    match (&error, launch) {
        (LaunchError::Entry { line: Some(line), .. }, Some(path)) => {
            to_stderr(format_args!("{}:{line}: error: {error}", shown(path)));
            Failure::reported(Exit::BadInput)
        }
        (LaunchError::Entry { .. }, Some(path)) => Failure::in_file(path, error),
        (LaunchError::Entry { .. } | LaunchError::Request(_), _) => Failure::usage(error),
        _ => Failure::in_file(code, error),
    }
}

/// Visits the one code object that has the kernel, with that kernel's symbol if `--kernel` or the launch names it.
pub fn with_kernel(
    input: &Input,
    selection: &Selection,
    launch: Option<&Launch>,
    visit: impl FnOnce(&Found, Option<String>) -> Outcome,
) -> Outcome {
    let named = launch.and_then(|launch| launch.kernel.as_deref()).map(Pattern::new);
    input.with_only(
        selection,
        |found| crate::kernel::likelihood(found.object(), named.as_ref()),
        |found| {
            let (object, given) = (found.object(), selection.target);
            let pattern = selection.kernel.as_ref().or(named.as_ref());
            let kernel = gfxasm_exec::check_target(object, given.target, given.wave)
                .and_then(|()| pattern.map(|pattern| gfxasm_exec::kernel_matching(object, pattern)).transpose());
            visit(&found, kernel.map_err(|error| Failure::in_file(&input.path, error))?)
        },
    )
}
