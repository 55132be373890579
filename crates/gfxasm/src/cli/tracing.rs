//! The flags of a trace and of a stop.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use gfxasm_exec::Trace;

/// Use with `#[command(flatten)]`.
#[derive(clap::Args)]
#[command(next_help_heading = "Trace", group(clap::ArgGroup::new("looks").multiple(true)))]
pub struct TraceArguments {
    /// Write each instruction that runs, with the values that it wrote, to this file; `-` is standard output
    #[arg(long, value_name = "FILE", group = "looks")]
    trace: Option<PathBuf>,
    /// The default is JSON lines for a name that ends in .json or .jsonl, and else text
    #[arg(long, value_name = "FORMAT", value_parser = ["text", "json"], requires = "trace")]
    trace_format: Option<String>,
    /// Trace only here: a label, an address, a line such as :12, or a range FIRST..LAST. May be repeated
    #[arg(long, value_name = "PLACE", requires = "trace")]
    trace_at: Vec<String>,
    /// Trace, or stop in, only this group. May be repeated
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_group, requires = "looks")]
    trace_group: Vec<[u32; 3]>,
    /// Trace, or stop in, only these waves of a group, as in 0,2-3
    #[arg(long, alias = "trace-wave", value_name = "LIST", value_delimiter = ',', value_parser = parse_range, requires = "looks")]
    trace_waves: Vec<RangeInclusive<u32>>,
    /// Show only these lanes, as in 0,16-19
    #[arg(long, alias = "trace-lane", value_name = "LIST", value_delimiter = ',', value_parser = parse_range, requires = "looks")]
    trace_lanes: Vec<RangeInclusive<u32>>,
    /// Stop when a wave comes to this place, and print its registers and LDS
    #[arg(long, value_name = "PLACE", group = "looks")]
    stop_at: Option<String>,
    /// Stop only when waves have come there this many times
    #[arg(long, value_name = "N", default_value = "1", requires = "stop_at")]
    stop_count: NonZeroU64,
}

fn parse_group(text: &str) -> Result<[u32; 3], &'static str> {
    let numbers: Option<Vec<u32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let numbers = numbers.filter(|it| it.len() <= 3).ok_or("expected one to three whole numbers, as in 2,0")?;
    Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0)))
}

fn parse_range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match [first, last].map(|number| number.trim().parse::<u8>()) {
        [Ok(first), Ok(last)] if first <= last => Ok(first.into()..=last.into()),
        _ => Err("expected a small number, or a range such as 4-7"),
    }
}

impl TraceArguments {
    pub fn trace(&self) -> Trace {
        let mut trace = Trace::default();
        let ending = self.trace.as_ref().and_then(|path| path.extension()?.to_str()).map(str::to_ascii_lowercase);
        trace.is_json = matches!(self.trace_format.as_deref().or(ending.as_deref()), Some("json" | "jsonl"));
        (trace.file, trace.places) = (self.trace.clone(), self.trace_at.clone());
        (trace.stop, trace.arrival) = (self.stop_at.clone(), self.stop_count);
        trace.choice.groups = self.trace_group.clone();
        [trace.choice.waves, trace.choice.lanes] =
            [&self.trace_waves, &self.trace_lanes].map(|ranges| ranges.iter().cloned().flatten().collect());
        trace
    }
}
