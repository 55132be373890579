//! What the environment asks for.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;
use std::{env, thread};

use gfxasm_exec::{Rule, Settings};
use gfxasm_isa::Target;
use gfxasm_support::{Escaped, Pattern};

use crate::error::{Error, Outcome};
use crate::report;

pub struct Options {
    pub target: Target,
    pub settings: Settings,
    /// The rules whose faults are not reported, unless they end a launch.
    pub allowed: Vec<Rule>,
    pub capture: Option<PathBuf>,
    pub captured_kernels: Option<Pattern>,
    /// Of each kernel.
    pub most_captures: Option<u64>,
}

/// Without a target there is no device.
pub fn options() -> Outcome<&'static Options> {
    static OPTIONS: LazyLock<Option<Options>> = LazyLock::new(|| Options::read().map_err(report::failure).ok());
    OPTIONS.as_ref().ok_or(Error::NoDevice)
}

/// A relative path keeps its meaning when the program changes its folder.
pub fn path(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}

fn parsed<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, String> {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    let wrong = |cause| format!("{name}={}: {cause}", Escaped(text.as_encoded_bytes()));
    text.to_string_lossy().parse().map(Some).map_err(wrong)
}

impl Options {
    fn read() -> Result<Options, String> {
        let target: Target = parsed("GFXASM_TARGET")?.ok_or("there is no device: set GFXASM_TARGET, as to gfx1100")?;
        if target.processor().is_generic() {
            return Err(format!("{target} is a family, and a device is one processor of it"));
        }
        let mut settings = Settings::default();
        let cores = || thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        settings.jobs = parsed("GFXASM_JOBS")?.unwrap_or_else(cores);
        settings.seed = parsed("GFXASM_SEED")?.unwrap_or(settings.seed);
        settings.max_steps = parsed("GFXASM_MAX_STEPS")?.unwrap_or(settings.max_steps);
        settings.sanitizes = parsed::<u8>("GFXASM_SANITIZE")?.is_some_and(|switch| switch != 0);
        let allowed = parsed::<String>("GFXASM_ALLOW")?.unwrap_or_default();
        let rule = |name: &str| {
            let found = Rule::SANITIZERS.into_iter().chain([Rule::OutOfBounds]).find(|rule| rule.name() == name);
            found.ok_or_else(|| format!("GFXASM_ALLOW: '{}' is no rule of the sanitizers", name.escape_debug()))
        };
        Ok(Options {
            target,
            settings,
            allowed: allowed.split_terminator(',').map(rule).collect::<Result<_, _>>()?,
            capture: path("GFXASM_CAPTURE"),
            captured_kernels: parsed("GFXASM_CAPTURE_KERNEL")?,
            most_captures: parsed("GFXASM_CAPTURE_LIMIT")?,
        })
    }
}
