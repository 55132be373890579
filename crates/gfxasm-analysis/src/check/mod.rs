//! Contradictions between a kernel's code, its descriptor, its metadata and the ABI.

mod branches;
mod descriptor;
mod hazards;
mod header;
mod in_flight;
mod instructions;
mod launch;
mod legal;
mod metadata;
mod needs;
mod registers;
mod report;
mod review;
mod rules;
mod symbols;
mod waits;

use gfxasm_code::flow::Flow;
use gfxasm_code::launch::Launches;
use gfxasm_code::usage::Usage;
use gfxasm_code::{Content, Lines, Program, Region, finding};
use gfxasm_isa::Target;
use gfxasm_support::parallel;

use crate::listing::Filter;
pub(crate) use in_flight::{Mend, Need};
use legal::Legal;
pub(crate) use needs::Stage;
use report::Notes;
pub use report::{Report, Unchecked};
pub use review::{Detail, Located, Origin, Review};
pub use rules::{RULES, names};

/// What [`check`] is told besides the program.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The functions and kernels to report on.
    pub filter: Filter<'a>,
    /// Gives findings their file and line.
    pub lines: Option<&'a Lines>,
    /// The ID under which a bundle holds the object.
    pub bundle_entry: &'a [u8],
    /// The processor that the object is meant to run on.
    pub target: Option<Target>,
}

/// Applies every rule. `docs/check.md` lists them.
pub fn check(program: &Program, options: Options) -> Report {
    let launches = Launches::new(program);
    let notes_on = |name| Notes::new(program, options.lines, name);
    let mut notes = notes_on(None);
    header::check(program, &launches, &options, &mut notes);
    metadata::check_file(program, &launches, &mut notes);
    symbols::check_file(program, &launches, &mut notes);
    let mut report = notes.report;

    let legal = Legal::new(program);
    let examine = |region: &Region| {
        let mut notes = Notes::new(program, options.lines, region.function);
        if region.content != Content::Code {
            return (notes.report, Usage::default());
        }
        let flow = Flow::new(region, Some(program));
        if options.filter.chooses(region) {
            instructions::check(&flow, &legal, &mut notes);
            check_code(&flow, program, &mut notes);
            if let Some(launch) = launches.of(region) {
                launch::check(&flow, launch, &mut notes);
            }
            finding::locate(&mut notes.report.findings, &flow);
        }
        (notes.report, Usage::of(&flow, program))
    };
    // Findings are large, so those of each function join the others at once, and leave their room to the next.
    let (mut in_code, mut usages) = (Report::default(), Vec::new());
    parallel::gather(
        program.regions(),
        |region| region.bytes.len(),
        examine,
        |(part, usage)| {
            in_code.append(part);
            usages.push(usage);
        },
    );
    Usage::spread_to_callers(&mut usages);

    let descriptors = symbols::Descriptors::of(program);
    for launch in launches.all.iter().filter(|launch| options.filter.chooses_kernel(launch)) {
        let mut notes = notes_on(Some(launch.kernel.name));
        descriptor::check(launch, program, &mut notes);
        descriptors.check(launch, &mut notes);
        metadata::check_kernel(launch, &launches, program.object().version(), &mut notes);
        if let Some(region) = launch.region {
            registers::check(launch, &usages[region], program, &mut notes);
            launch::check_callees(launch, &usages[region], &mut notes);
        }
        report.append(notes.report);
    }
    report.append(in_code);
    crate::source::findings::add_labels(program, &mut report.findings);
    report
}

/// The rules that need one function's instructions and nothing else.
fn check_code(flow: &Flow, program: &Program, notes: &mut Notes) {
    branches::check(flow, program, notes);
    let code = in_flight::Code::new(flow);
    waits::check(&code, notes);
    hazards::check(&code, notes);
}
