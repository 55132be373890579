//! A function's control flow, loops and register pressure, as JSON, DOT or a web page.

mod dot;
mod evidence;
mod html;

use std::io::{self, Write};

use gfxasm_code::flow::{Destination, Flow, control_of};
use gfxasm_code::live::Analyser;
use gfxasm_exec::Counts;
use gfxasm_isa::Control;
use serde::Serialize;

use crate::landmarks::Landmarks;
use crate::listing::Filter;
use crate::mix::LoopSize;
use crate::source::{self, labels::Labels};
pub use evidence::Evidence;
use evidence::{Index, Note, Totals};
pub use gfxasm_code::live::Pressure;
use gfxasm_code::{Program, Region};
use gfxasm_support::parallel;
use gfxasm_support::text::{Output, demangle, name_as_text};

/// How a graph is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For Graphviz.
    Dot,
    /// One page that loads nothing.
    Html,
    /// `docs/analysis.md` has the members.
    Json,
}

impl std::str::FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Format, &'static str> {
        match text {
            "dot" => Ok(Format::Dot),
            "html" => Ok(Format::Html),
            "json" => Ok(Format::Json),
            _ => Err("the formats are dot, html and json"),
        }
    }
}

/// Writes the functions of one or more programs as one document.
pub struct Writer<'w> {
    format: Format,
    out: Output<'w>,
    functions: usize,
}

#[derive(Serialize)]
struct Function {
    name: Option<String>,
    demangled: Option<String>,
    object: usize,
    target: String,
    kernel: bool,
    allocated_vgprs: Option<u32>,
    allocated_sgprs: Option<u32>,
    peak: Pressure,
    unset_at_entry: Vec<String>,
    maybe_unset_at_entry: Vec<String>,
    blocks: Vec<Block>,
    loops: Vec<Loop>,
    instructions: Vec<Line>,
    findings: Vec<Note>,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<Totals>,
}

/// What the functions of one program share.
struct Context<'p> {
    program: &'p Program<'p>,
    analyser: Analyser<'p>,
    landmarks: Landmarks<'p>,
    labels: Labels<'p>,
    index: Index<'p>,
    object: usize,
}

#[derive(Serialize)]
struct Block {
    label: String,
    address: u64,
    /// An index in the function's instructions.
    first: usize,
    instructions: usize,
    next: Option<usize>,
    taken: Option<usize>,
    /// How it leaves the function, if it does.
    exit: Option<&'static str>,
    calls: Vec<Call>,
    reachable: bool,
    #[serde(rename = "loop")]
    innermost: Option<usize>,
    peak: Pressure,
}

#[derive(Serialize)]
struct Call {
    /// `None` for a computed address.
    name: Option<String>,
    /// For a subroutine inside the function.
    block: Option<usize>,
}

#[derive(Serialize)]
struct Loop {
    label: String,
    header: usize,
    parent: Option<usize>,
    depth: usize,
    irreducible: bool,
    /// From here on, the figures take in the loops inside it.
    blocks: usize,
    #[serde(flatten)]
    size: LoopSize,
    peak: Pressure,
    /// These two are there if a run has reached it.
    #[serde(skip_serializing_if = "Option::is_none")]
    passes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Counts>,
}

#[derive(Serialize)]
struct Line {
    address: u64,
    text: String,
    live: String,
    #[serde(flatten)]
    pressure: Pressure,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<gfxasm_code::Line>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Counts>,
}

impl<'w> Writer<'w> {
    /// Writes nothing yet.
    pub fn new(format: Format, sink: &'w mut dyn Write) -> Writer<'w> {
        Writer { format, out: Output::new(sink), functions: 0 }
    }

    fn frame(&self) -> [String; 2] {
        match self.format {
            Format::Dot => dot::FRAME.map(str::to_owned),
            Format::Html => html::frame(),
            Format::Json => ["{\"functions\":[", "\n]}\n"].map(str::to_owned),
        }
    }

    /// Adds the functions that the filter chooses. `object` is the program's number in its container.
    pub fn add(&mut self, program: &Program, filter: Filter, object: usize, evidence: Evidence) -> io::Result<()> {
        let index = Index::new(evidence);
        let mut regions: Vec<_> =
            program.code().filter(|region| filter.chooses(region) && index.shows(region)).collect();
        regions.sort_by_key(|region| !index.is_launched(region));
        let regions: Vec<_> = (self.functions..).zip(regions).collect();
        if self.functions == 0 && !regions.is_empty() {
            self.out.put(&self.frame()[0]);
        }
        self.functions += regions.len();
        let (analyser, landmarks, labels) =
            (Analyser::new(program), Landmarks::new(program), Labels::new(program.object()));
        let (context, format) = (Context { program, analyser, landmarks, labels, index, object }, self.format);
        parallel::write(
            &regions,
            |(_, region)| region.bytes.len(),
            &mut self.out,
            |&(number, region), out| {
                let function = Function::of(region, &context);
                match format {
                    Format::Dot => dot::write(&function, number, out),
                    Format::Html => html::write(&function, out),
                    Format::Json => {
                        out.put(if number == 0 { "\n" } else { ",\n" });
                        gfxasm_support::json::write(&mut out.text, &function)?;
                        out.flush_if_full()
                    }
                }
            },
        )
    }

    /// Ends the document, and returns how many functions it has. With none, nothing is written.
    pub fn finish(mut self) -> io::Result<usize> {
        if self.functions > 0 {
            self.out.put(&self.frame()[1]);
        }
        self.out.flush().map(|()| self.functions)
    }
}

impl Function {
    fn of(region: &Region, context: &Context) -> Function {
        let Context { program, analyser, index, .. } = context;
        let flow = Flow::new(region, Some(program));
        let (liveness, nest, launch) = (analyser.analyse(&flow), flow.loops(), analyser.launch(&flow));
        let line = |(step, live): (usize, gfxasm_code::live::RegisterSet)| Line {
            address: flow.steps[step].address,
            text: context.text(&flow, step),
            live: live.to_string(),
            pressure: live.pressure(),
            source: index.evidence.lines.and_then(|lines| lines.at(flow.place(step)?)).cloned(),
            counts: index.counts(flow.steps[step].address),
        };
        let instructions: Vec<_> = liveness.sets().enumerate().map(line).collect();
        let peak = |lines: &[Line]| lines.iter().fold(Pressure::default(), |peak, line| peak.max(line.pressure));
        let block = |(block, &innermost): (&gfxasm_code::flow::Block, _)| Block {
            label: context.label(&flow, block.steps.start),
            address: flow.steps[block.steps.start].address,
            first: block.steps.start,
            instructions: block.steps.len(),
            next: block.next,
            taken: block.taken,
            exit: exit(&flow, block),
            calls: block.steps.clone().filter_map(|step| context.call(&flow, step)).collect(),
            reachable: block.is_reachable,
            innermost,
            peak: peak(&instructions[block.steps.clone()]),
        };
        let blocks: Vec<_> = flow.blocks.iter().zip(&nest.of_block).map(block).collect();
        let mut loops: Vec<_> = (nest.all.iter().zip(LoopSize::of_each(&flow, &nest)))
            .map(|(found, size)| Loop {
                label: blocks[found.header].label.clone(),
                header: found.header,
                parent: found.parent,
                depth: found.depth,
                irreducible: found.has_side_entry,
                blocks: 0,
                size,
                passes: index.loop_counts(blocks[found.header].address).map(|it| it.passes),
                counts: index.loop_counts(blocks[found.header].address).map(|it| it.counts),
                peak: Pressure::default(),
            })
            .collect();
        for block in &blocks {
            block.innermost.into_iter().for_each(|index| loops[index].grow(1, block.peak));
        }
        for inner in (0..loops.len()).rev() {
            let Loop { parent, blocks, peak, .. } = loops[inner];
            parent.into_iter().for_each(|outer| loops[outer].grow(blocks, peak));
        }
        Function {
            name: region.function.map(name_as_text),
            demangled: region.function.and_then(demangle),
            object: context.object,
            target: program.target().to_string(),
            kernel: region.is_kernel,
            allocated_vgprs: launch.map(|launch| launch.descriptor.vgprs(launch.processor, launch.wave)),
            allocated_sgprs: launch.and_then(|launch| launch.descriptor.sgprs(launch.processor)),
            peak: peak(&instructions),
            unset_at_entry: liveness.unset.names(),
            maybe_unset_at_entry: liveness.maybe_unset.names(),
            blocks,
            loops,
            instructions,
            findings: index.notes(&flow),
            profile: index.totals(),
        }
    }

    fn title(&self) -> String {
        let name = self.demangled.as_deref().or(self.name.as_deref()).unwrap_or("code with no symbol");
        format!("{} ({})", gfxasm_support::Escaped(name.as_bytes()), self.target)
    }
}

impl Loop {
    fn grow(&mut self, blocks: usize, peak: Pressure) {
        self.blocks += blocks;
        self.peak = self.peak.max(peak);
    }
}

fn exit(flow: &Flow, block: &gfxasm_code::flow::Block) -> Option<&'static str> {
    let last = block.steps.end - 1;
    match (control_of(&flow.steps[last]), flow.destination(last)) {
        (Control::Stop, _) => Some("end"),
        (Control::Jump | Control::Branch, Some(Destination::Return)) => Some("return"),
        (Control::Jump | Control::Branch, Some(Destination::Unknown)) => Some("computed-jump"),
        (Control::Jump | Control::Branch, _) if block.taken.is_none() => Some("leaves"),
        (control, _) => (control.continues() && block.next.is_none()).then_some("runs-off-end"),
    }
}

impl Context<'_> {
    fn label(&self, flow: &Flow, step: usize) -> String {
        self.labels.name((flow.region.section, flow.steps[step].offset))
    }

    /// As in a listing, a branch within the function has a label for its distance.
    fn text(&self, flow: &Flow, step: usize) -> String {
        let processor = self.program.target().processor();
        let branch = flow.steps[step]
            .decoded
            .ok()
            .filter(|it| it.branch_distance().is_some() && source::takes_label(it, processor));
        let Some((branch, Destination::Step(target))) = branch.and_then(|it| Some((it, flow.destination(step)?)))
        else {
            return flow.text(step);
        };
        let mut text = Vec::new();
        flow.codec(step).print_with_symbol(&branch, self.label(flow, target).as_bytes(), &mut text);
        name_as_text(&text)
    }

    /// A call, or a jump to another function in place of one.
    fn call(&self, flow: &Flow, step: usize) -> Option<Call> {
        let control = Some(control_of(&flow.steps[step])).filter(|&control| control != Control::Next)?;
        let (name, block) = match flow.destination(step)? {
            Destination::External(name) => (Some(gfxasm_support::Escaped(name).to_string()), None),
            Destination::Elsewhere { place: Some(place), .. } => (Some(self.landmarks.name(place)), None),
            _ if control != Control::Call => return None,
            Destination::Step(callee) => (Some(self.label(flow, callee)), Some(flow.block_of(callee))),
            other => (flow.place_of(other).map(|place| self.landmarks.name(place)), None),
        };
        Some(Call { name, block })
    }
}
