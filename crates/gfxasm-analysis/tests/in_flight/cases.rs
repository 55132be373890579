//! Short programs whose findings are known.

use crate::{fix, fixed, report};

fn rows(table: &str) -> Vec<[&str; 3]> {
    let rows = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let rows: Vec<_> =
        rows.map(|row| row.splitn(3, '|').map(str::trim).collect::<Vec<_>>().try_into().unwrap()).collect();
    assert!(rows.len() > 50);
    rows
}

#[test]
fn each_case_gets_its_fix_and_is_then_quiet() {
    let mut wrong = Vec::new();
    for [target, expected, program] in rows(include_str!("rules.cases")) {
        let lines: Vec<_> = program.split("; ").collect();
        let findings = report(target, &lines).findings;
        let fixes = findings.iter().flat_map(fix).collect::<Vec<_>>().join("; ");
        if fixes != expected.trim_start_matches('-') || !report(target, &fixed(&lines, &findings)).findings.is_empty() {
            wrong.push(format!("{target} | {program}\n  wanted `{expected}`, found `{fixes}`\n"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
}

#[test]
fn what_llc_inserts_is_enough_and_one_step_less_is_not() {
    for [target, row, program] in rows(include_str!("llc.cases")) {
        let is_wait = row.ends_with("cnt");
        let messages = |weakened: bool| -> Vec<_> {
            let choose =
                |line: &'static str| line.split_once(" =>").map_or(line, |(old, new)| if weakened { new } else { old });
            let findings = report(target, &program.split("; ").map(choose).collect::<Vec<_>>()).findings;
            let own = findings.into_iter().filter(|finding| (finding.rule == "missing-wait") == is_wait);
            own.map(|finding| finding.message)
                .filter(|message| !message.contains("guide alone") && !message.contains("GPUs alone"))
                .collect()
        };
        assert_eq!(messages(false), [""; 0], "{target} | {program}");
        let found = messages(true);
        assert!(
            found.iter().any(|message| is_wait || message.contains(&format!("({row}"))),
            "{target} | {program}\n{found:?}"
        );
    }
}
