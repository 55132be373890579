//! Small random programs in LLVM's MIR, whose few registers make their instructions depend on each other.

use std::collections::HashMap;
use std::fmt::Write;

use fastrand::Rng;
use gfxasm_isa::{Processor, Target, Wave};

const INSTRUCTIONS: &str = include_str!("../../data/instructions.mir");

fn applies(condition: &str, processor: Processor) -> bool {
    let has = |name: &str| name.is_empty() || processor.features().any(|feature| feature.name() == name);
    condition.split('&').all(|term| match (term.split_once(".."), term.strip_prefix('!')) {
        (Some((from, until)), _) => has(from) && !has(until),
        (_, Some(name)) => !has(name),
        _ => has(term),
    })
}

/// A MIR file of `count` shaders.
pub fn module(target: Target, count: usize, random: &mut Rng) -> String {
    let usable = |group: &'static str| -> Vec<_> {
        let rows = group.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
        rows.filter(|(condition, _)| applies(condition, target.processor())).map(|(_, text)| text).collect()
    };
    let groups: Vec<_> = INSTRUCTIONS.split("\n\n").map(usable).filter(|group| !group.is_empty()).collect();
    let mut text = String::from("--- |\n");
    (0..count).for_each(|number| _ = writeln!(text, "  define amdgpu_cs void @f{number}() {{ ret void }}"));
    for number in 0..count {
        let chosen: Vec<_> = (0..random.usize(1..=3)).map(|_| &groups[random.usize(..groups.len())]).collect();
        let blocks = if random.u8(..4) == 0 { 3 } else { 1 };
        _ = writeln!(text, "...\n---\nname: f{number}\nmachineFunctionInfo: {{ isEntryFunction: true }}\nbody: |");
        for block in 0..blocks {
            _ = writeln!(text, "  bb.{block}:");
            for _ in 0..if blocks == 1 { random.usize(2..=6) } else { random.usize(1..=2) } {
                let group = chosen[random.usize(..chosen.len())];
                _ = writeln!(text, "    {}", with_registers(group[random.usize(..group.len())], target, random));
            }
            if block + 1 < blocks {
                // Not to the next block, which is where it goes anyway.
                // With the same flag, the second branch would follow from the first.
                text += if block == 0 { "" } else { "    S_CMP_EQ_U32 $sgpr90, 0, implicit-def $scc\n" };
                let asks_vcc = block == 0 && chosen.iter().any(|group| group.iter().any(|it| it.starts_with("$vcc =")));
                let (test, flag) = if asks_vcc { ("VCCZ", "vcc") } else { ("SCC1", "scc") };
                _ = writeln!(text, "    S_CBRANCH_{test} %bb.{}, implicit ${flag}", if block == 0 { 2 } else { 1 });
            }
        }
        text += "    S_ENDPGM 0\n";
    }
    text + "...\n"
}

fn with_registers(template: &str, target: Target, random: &mut Rng) -> String {
    let mut chosen = HashMap::new();
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (name, rest) in pieces.filter_map(|piece| piece.split_once('}')) {
        let (file, count) = match &name[..1] {
            "m" => ("s", if target.wave() == Wave::W64 { 2 } else { 1 }),
            file => (file, name[1..name.len() - 1].parse().unwrap_or(1_usize)),
        };
        let step = count.next_power_of_two();
        let first = *chosen.entry(name).or_insert_with(|| match random.u8(..6) {
            0..3 => 0,
            3 => step,
            4 if file != "s" && count > 2 => 2,
            _ => 32 + step * random.usize(..2),
        });
        let registers: Vec<_> = (first..first + count).map(|number| format!("{file}gpr{number}")).collect();
        text += &format!("${}{rest}", registers.join("_"));
    }
    text
}
