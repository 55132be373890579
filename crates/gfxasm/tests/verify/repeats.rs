//! Long code, of which an oracle gets each distinct instruction once, in several files.

use crate::Bench;
use crate::packets::reseal;

const ROUNDS: usize = 4000;

/// With `long.o`: one loop many times, and then a loop that is longer.
fn with_long_code(bench: Bench) -> Bench {
    let repeated = "1: s_sub_u32 s4, s4, 1\nv_mov_b32 v1, v2\ns_cbranch_scc0 1b\n".repeat(ROUNDS);
    bench.write("long.s", format!("f:\n{repeated}2: s_nop 0\ns_nop 1\ns_nop 2\ns_cbranch_scc0 2b\ns_endpgm\n"));
    bench.run("asm long.s --target gfx942 --emit obj -o long.o").exits(0);
    bench
}

#[test]
fn a_repeat_shares_a_line_and_keeps_its_row() {
    let bench = with_long_code(Bench::new());
    let ran = bench.run("verify long.o --llvm ./fake --packet packet --json").exits(0);
    assert_eq!(ran.json["counts"]["identical"], 3 * ROUNDS + 5);
    let source = bench.read("packet/oracle.s");
    assert_eq!(["s_sub_u32", "s_cbranch_scc0"].map(|name| source.matches(name).count()), [1, 2]);
    let table = bench.read("packet/comparison.tsv");
    assert_eq!(table.lines().count(), 1 + 3 * ROUNDS + 5);
    for cells in table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>()) {
        let line: usize = cells[4].strip_prefix("oracle.s:").unwrap().parse().unwrap();
        assert_eq!(
            source.lines().nth(line - 1).unwrap().split(".L").next().unwrap()[1..],
            *cells[6].split(".L").next().unwrap()
        );
    }
    assert!(bench.read("packet/packet.json").contains("\"format_version\": 3"));
    bench.run("replay packet --no-llvm").exits(0).says("Encoding qualified");
    bench.run("replay packet --llvm ./fake").exits(0).says("assembled the instructions again");
    reseal(&bench, |index| index["format_version"] = 1.into());
    bench.run("replay packet --no-llvm").exits(1).says("a packet has format version 3 if");
}

#[test]
fn a_difference_counts_for_every_repeat() {
    let bench = with_long_code(Bench::new().with("FAULT", "change-a-byte"));
    let ran = bench.run("verify long.o --llvm ./fake --packet packet --json").exits(1);
    assert_eq!(ran.json["counts"]["differs"], ROUNDS);
    let ran = bench.run("replay packet --no-llvm --json").exits(1);
    assert_eq!((&ran.json["reproduced"], &ran.json["report"]["counts"]["differs"]), (&true.into(), &ROUNDS.into()));
}

#[test]
fn a_row_cannot_borrow_the_line_of_another_instruction() {
    let bench = with_long_code(Bench::new());
    bench.run("verify long.o --llvm ./fake --packet packet").exits(0);
    let table = bench.read("packet/comparison.tsv");
    let rows: Vec<_> = table.lines().collect();
    let source_of = |row: usize| format!("\t{}\t", rows[row].split('\t').nth(4).unwrap());
    // Another instruction, and then the same branch over another distance.
    for (row, lender) in [(5, 1), (3 * ROUNDS + 4, 3)] {
        let forged = rows[row].replace(&source_of(row), &source_of(lender));
        bench.write("packet/comparison.tsv", table.replace(rows[row], &forged));
        reseal(&bench, |_| {});
        bench.run("replay packet --no-llvm").exits(2).says(&format!("line {} does not describe", row + 1));
    }
}

#[test]
fn a_range_and_stated_text_stay_whole() {
    let bench = with_long_code(Bench::new());
    for words in ["long.o --range 0x0..0x100000", "long.s --target gfx942"] {
        bench.run(&format!("verify {words} --llvm ./fake --packet packet")).exits(0);
        assert_eq!(bench.read("packet/oracle.s").matches("s_sub_u32").count(), ROUNDS, "{words}");
        assert!(bench.read("packet/packet.json").contains("\"format_version\": 1"));
    }
}

#[test]
fn many_distinct_instructions_fill_several_files_on_any_number_of_cores() {
    let bench = Bench::new().with("FAULT", "change-a-byte");
    let moves: String = (1000..51_000).map(|value| format!("s_mov_b32 s0, {value}\n")).collect();
    bench.write("long.s", format!("f:\n{moves}s_sub_u32 s4, s4, 1\ns_mov_b32 s0, 1000\ns_endpgm\n"));
    bench.run("asm long.s --target gfx942 --emit obj -o long.o").exits(0);
    let [one, three] = [1, 3].map(|jobs| {
        let ran = bench.run(&format!("verify long.o --llvm ./fake --packet packet --json --jobs {jobs}")).exits(1);
        assert_eq!((&ran.json["counts"]["identical"], &ran.json["counts"]["differs"]), (&50_002.into(), &1.into()));
        bench.read("packet/packet.json")
    });
    assert!(one == three);
    assert!(bench.read("packet/oracle-2.s").contains("s_sub_u32"));
    assert_eq!(bench.run("replay packet --no-llvm --json").exits(1).json["reproduced"], true);
}
