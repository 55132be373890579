//! `oracle.s`: the instructions in question, in order, with labels for their branches.

use std::collections::BTreeSet;
use std::io::{self, Write};

use gfxasm_isa::Wave;
use gfxasm_object::relocation::REL16;

use crate::input::code::{Code, Item};
use crate::oracle::{Configuration, TRIPLE};

/// One source file. The code needs several when it is long, or its instructions need different feature sets.
pub(crate) struct OracleSource {
    /// The file's name without `.s`.
    pub stem: String,
    pub configuration: Configuration,
    /// Indices of items, ascending.
    pub members: Vec<usize>,
    /// The line that each member is on.
    pub lines: Vec<u32>,
    /// The items that have no line of their own, each with the position of the member that stands for it.
    pub repeats: Vec<(usize, usize)>,
}

pub(crate) fn mode_name(item: &Item) -> &'static str {
    match (item.wave, item.halves) {
        (Wave::W32, true) => "wave32",
        (Wave::W64, true) => "wave64",
        (Wave::W32, false) => "wave32-no-halves",
        (Wave::W64, false) => "wave64-no-halves",
    }
}

pub(crate) fn is_instruction_line(line: &str) -> bool {
    matches!(line.as_bytes(), [b'\t', first, ..] if first.is_ascii_alphabetic())
}

/// Splits text at its first label: what precedes, its address, and what follows.
pub(super) fn next_label(text: &str) -> Option<(&str, u64, &str)> {
    let (before, rest) = text.split_once(".L")?;
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_hexdigit()).unwrap_or(rest.len()));
    Some((before, u64::from_str_radix(digits, 16).ok()?, after))
}

fn labels_of<'a>(code: &'a Code, item: &Item) -> impl Iterator<Item = u64> + 'a {
    let mut rest = if item.hole.is_empty() { "" } else { code.text(item) };
    std::iter::from_fn(move || {
        let (_, address, after) = next_label(rest)?;
        rest = after;
        Some(address)
    })
}

struct Lines<W> {
    out: W,
    count: u32,
}

impl<W: Write> Lines<W> {
    fn line(&mut self, parts: &[&str]) -> io::Result<()> {
        self.count += 1;
        parts.iter().chain(&["\n"]).try_for_each(|part| self.out.write_all(part.as_bytes()))
    }
}

impl OracleSource {
    pub fn new(stem: String, configuration: Configuration) -> OracleSource {
        OracleSource { stem, configuration, members: Vec::new(), lines: Vec::new(), repeats: Vec::new() }
    }

    /// Writes the source, and gives the line of each member. A withheld item is replaced by `s_nop` words of its
    /// size, so that it moves neither a line nor a branch's target.
    pub fn write(&self, code: &Code, is_withheld: impl Fn(usize) -> bool, out: impl Write) -> io::Result<Vec<u32>> {
        let mut out = Lines { out: io::BufWriter::with_capacity(1 << 16, out), count: 0 };
        let (processor, features) = (self.configuration.processor(), self.configuration.features());
        let features = if features.is_empty() { features } else { format!(" --mattr={features}") };
        out.line(&[&format!(
            "; llvm-mc --triple={TRIPLE} --mcpu={processor}{features} --show-encoding {}.s",
            self.stem
        )])?;
        out.line(&["\t.text"])?;
        let mut lines = Vec::with_capacity(self.members.len());
        let mut function = 0;
        for (number, run) in self.members.chunk_by(|&a, &b| code.items[a].touches(&code.items[b])).enumerate() {
            // Runs are written without the gaps between them, so each has labels of its own.
            let label =
                |address: u64| if number == 0 { format!(".L{address:x}") } else { format!(".L{address:x}_{number}") };
            let mut labels: BTreeSet<u64> = run.iter().flat_map(|&index| labels_of(code, &code.items[index])).collect();
            let start = code.items[run[0]].address;
            if number > 0 {
                out.line(&[])?;
            }
            for &address in &labels {
                if run.binary_search_by_key(&address, |&index| code.items[index].address).is_err() {
                    let distance = address.wrapping_sub(start) as i64;
                    out.line(&[&format!("\t.set {}, .{distance:+}", label(address))])?;
                }
            }
            for &index in run {
                let item = &code.items[index];
                if std::mem::replace(&mut function, item.function) != item.function {
                    out.line(&["; ", &code.functions[function as usize]])?;
                }
                if labels.remove(&item.address) {
                    out.line(&[&label(item.address), ":"])?;
                }
                let mut text = code.text(item);
                if is_withheld(index) {
                    out.line(&[&format!("\t.fill {}, 4, 0xbf800000 ; {text}", item.size / 4)])?;
                } else {
                    out.out.write_all(b"\t")?;
                    while let Some((before, address, after)) = next_label(text).filter(|_| !item.hole.is_empty()) {
                        write!(out.out, "{before}{}", label(address))?;
                        text = after;
                    }
                    out.line(&[text])?;
                }
                lines.push(out.count);
            }
        }
        // LLVM refuses a branch to an undefined symbol, and relocates one into another section.
        let relocations = self.members.iter().filter_map(|&index| code.items[index].relocation.as_deref());
        let elsewhere: BTreeSet<_> = relocations.filter(|r| r.kind == REL16).map(|r| &r.symbol).collect();
        for symbol in elsewhere {
            writeln!(out.out, "\t.section .elsewhere\n\t.globl {symbol}\n{symbol}:")?;
        }
        out.out.flush().map(|()| lines)
    }
}
