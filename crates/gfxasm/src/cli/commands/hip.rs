use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use gfxasm_exec::Rule;
use gfxasm_isa::Target;
use gfxasm_support::file;
use gfxasm_support::text::counted;

use crate::cli::failure::{Exit, Failure, Outcome, to_stderr, warn};
use crate::cli::hosting::{self, Journal};

#[derive(clap::Args)]
pub struct Arguments {
    /// The processor that the program finds, such as gfx1100 or gfx90a:xnack-
    #[arg(long, value_name = "ID", value_parser = parse_device)]
    target: Target,
    /// Also find missing waits, races in LDS, values that nothing has set, and reads past an allocation
    #[arg(long)]
    sanitize: bool,
    /// With --sanitize: do not report this rule. `out-of-bounds` allows only the reads that padding covers
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = waivable_rules())]
    allow: Vec<String>,
    /// Save each launch in a folder of its own here, as input for `run`, `diff --run` and `verify --launch`
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// With --capture: only the kernels that fit this name, which may have * and ?
    #[arg(long, visible_alias = "capture-kernel", value_name = "PATTERN", requires = "capture")]
    kernel: Option<OsString>,
    /// With --capture: only the first N launches of each kernel
    #[arg(long, value_name = "N", requires = "capture")]
    capture_limit: Option<NonZeroU64>,
    /// Write the findings to this file too, as JSON
    #[arg(long, value_name = "FILE")]
    findings: Option<PathBuf>,
    /// Any but 0 varies the order and the lengths of the waves' turns
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// End a launch with a finding after this many wave instructions. The default is 10^11
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// The program, and its own arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

fn waivable_rules() -> clap::builder::PossibleValuesParser {
    clap::builder::PossibleValuesParser::new(Rule::SANITIZERS.into_iter().chain([Rule::OutOfBounds]).map(Rule::name))
}

fn parse_device(id: &str) -> Result<Target, String> {
    match Target::parse(id).map_err(|error| error.to_string())? {
        family if family.processor().is_generic() => Err("that is a family; name one of its processors".into()),
        target => Ok(target),
    }
}

pub fn run(arguments: Arguments, jobs: Option<NonZeroUsize>) -> Outcome {
    let (status, journal) = hosting::run(arguments.command(jobs)?)?;
    if let Some(path) = &arguments.findings {
        let write =
            |out: &mut dyn std::io::Write| super::print_json(out, &serde_json::json!({ "findings": journal.findings }));
        file::write_with(path, write).map_err(|error| Failure::unwritten(path, error))?;
    }
    verdict(arguments.program[0].as_ref(), status, &journal)
}

impl Arguments {
    /// The stand-in reads its options from the environment. Those that have no flag here are inherited.
    fn command(&self, jobs: Option<NonZeroUsize>) -> Outcome<Command> {
        let made = |folder: &PathBuf| {
            let made = std::fs::create_dir_all(folder).and_then(|()| std::path::absolute(folder));
            made.map(OsString::from).map_err(|error| Failure::unwritten(folder, error))
        };
        let text = |value: &dyn ToString| OsString::from(value.to_string());
        let variables = [
            ("GFXASM_TARGET", Some(text(&self.target))),
            ("GFXASM_SANITIZE", self.sanitize.then(|| "1".into())),
            ("GFXASM_ALLOW", (!self.allow.is_empty()).then(|| self.allow.join(",").into())),
            ("GFXASM_CAPTURE", self.capture.as_ref().map(made).transpose()?),
            ("GFXASM_CAPTURE_KERNEL", self.kernel.clone()),
            ("GFXASM_CAPTURE_LIMIT", self.capture_limit.map(|limit| text(&limit))),
            ("GFXASM_SEED", self.seed.map(|seed| text(&seed))),
            ("GFXASM_MAX_STEPS", self.max_steps.map(|steps| text(&steps))),
            ("GFXASM_JOBS", jobs.map(|jobs| text(&jobs))),
        ];
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).envs(variables.into_iter().filter_map(|(name, value)| Some((name, value?))));
        Ok(command)
    }
}

fn verdict(program: &Path, status: ExitStatus, journal: &Journal) -> Outcome {
    status.signal().inspect(|_| warn(program, format_args!("it was ended by {status}")));
    if !journal.was_used {
        warn(program, "it never called the stand-in for HIP, so no kernel ran on the model");
    }
    if !journal.findings.is_empty() {
        to_stderr(format_args!("gfxasm: {}", counted(journal.findings.len(), "finding")));
        let is_lacking = journal.findings.iter().all(|finding| finding["rule"] == Rule::Unsupported.name());
        return Err(Failure::reported(if is_lacking { Exit::CannotJudge } else { Exit::No }));
    }
    match status.code().or(status.signal().map(|signal| 128 + signal)) {
        Some(0) if journal.has_failed => Err(Failure::reported(Exit::BadInput)),
        Some(0) => Ok(()),
        code => Err(Failure::passed_on(code.unwrap_or(1) as u8)),
    }
}
