//! A function as a cluster of a Graphviz graph, with a cluster inside for each loop.

use std::io::{self, Write};

use gfxasm_support::text::{Output, counted};

use super::{Block, Function, Pressure};

pub(super) const FRAME: [&str; 2] = [
    "digraph code {\n  graph [fontname=monospace labeljust=l]\n  node [shape=box fontname=monospace fontsize=10]\n",
    "}\n",
];
/// A longer block shows this many of its first and of its last instructions.
const SHOWN_ENDS: usize = 12;
/// Graphviz refuses long strings, and C++ names can be.
const LONGEST_LINE: usize = 160;

/// One line of a label. Graphviz reads entities and backslashes in it.
fn line(text: &str) -> String {
    let shown: String = text.chars().take(LONGEST_LINE).collect();
    let escaped = shown.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("{escaped}{}\\l", if shown.len() < text.len() { "..." } else { "" })
}

fn peak(Pressure { sgprs, vgprs, agprs, .. }: Pressure) -> String {
    format!("peak {vgprs} VGPRs, {}{sgprs} SGPRs", if agprs > 0 { format!("{agprs} AGPRs, ") } else { String::new() })
}

pub(super) fn write(function: &Function, number: usize, out: &mut Output) -> io::Result<()> {
    writeln!(
        out,
        "  subgraph cluster_{number} {{\n  label=\"{}{}\"",
        line(&function.title()),
        line(&peak(function.peak))
    )?;
    // What stands directly in the function, then in each loop.
    let mut members = vec![(Vec::new(), Vec::new()); function.loops.len() + 1];
    let home = |inside: Option<usize>| inside.map_or(0, |index| index + 1);
    function.blocks.iter().enumerate().for_each(|(index, block)| members[home(block.innermost)].0.push(index));
    function.loops.iter().enumerate().rev().for_each(|(index, inner)| members[home(inner.parent)].1.push(index));
    let mut open = vec![0];
    while let Some(&current) = open.last() {
        for index in std::mem::take(&mut members[current].0) {
            let block = &function.blocks[index];
            let style = if block.reachable { "" } else { " style=dashed" };
            writeln!(out, "  f{number}b{index} [label=\"{}\"{style}]", label(function, block))?;
        }
        if let Some(index) = members[current].1.pop() {
            let inner = &function.loops[index];
            let title = format!("loop: {}, {}", counted(inner.size.instructions, "instruction"), peak(inner.peak));
            let title = line(&title) + &line(&inner.size.mix.to_string());
            writeln!(out, "  subgraph cluster_{number}_{index} {{\n  label=\"{title}\" color=steelblue")?;
            open.push(index + 1);
        } else {
            writeln!(out, "  }}")?;
            open.pop();
        }
    }
    for (index, block) in function.blocks.iter().enumerate() {
        let taken = block.taken.map(|to| (to, if to <= index { " [color=steelblue]" } else { " [color=darkgreen]" }));
        let called = block.calls.iter().filter_map(|call| Some((call.block?, " [style=dotted]")));
        for (to, style) in block.next.map(|to| (to, "")).into_iter().chain(taken).chain(called) {
            writeln!(out, "  f{number}b{index} -> f{number}b{to}{style}")?;
        }
    }
    Ok(())
}

fn label(function: &Function, block: &Block) -> String {
    let mut label = line(&format!("{}: {}", block.label, peak(block.peak)));
    let lines = &function.instructions[block.first..][..block.instructions];
    let hidden = lines.len().saturating_sub(2 * SHOWN_ENDS);
    for (index, instruction) in lines.iter().enumerate() {
        if hidden < 2 || !(SHOWN_ENDS..SHOWN_ENDS + hidden).contains(&index) {
            label += &line(&format!("  {}", instruction.text));
        } else if index == SHOWN_ENDS {
            label += &line(&format!("  ... {hidden} more"));
        }
    }
    let mut callees: Vec<_> =
        block.calls.iter().map(|call| call.name.as_deref().unwrap_or("a computed address")).collect();
    callees.sort_unstable();
    callees.dedup();
    label.extend(callees.iter().take(SHOWN_ENDS).map(|callee| line(&format!("calls {callee}"))));
    label.extend((callees.len() > SHOWN_ENDS).then(|| line(&format!("calls {} more", callees.len() - SHOWN_ENDS))));
    label
}
