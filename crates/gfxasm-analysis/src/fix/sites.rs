//! Chooses the lines before which waits and nops go.
//!
//! An instruction has a line of its own. If it is the first that a macro, a repetition or an included file gives, the
//! line that asked for that is just before it too. Those lines are its *fronts*, from the innermost out.

use std::collections::{BTreeMap, HashMap};

use gfxasm_asm::{Source, Spot};
use gfxasm_code::finding::Fix;

use super::build::{Build, Want};
use super::text::{self, Change, Text};
use super::{Insertion, Refusal};
use crate::check::{Mend, Stage};

/// A line, and the column of its statement if something stands before that.
type Start = (usize, Option<usize>);

#[derive(Default)]
struct Site {
    mend: Mend,
    subjects: Vec<String>,
    /// Where the statement starts in its line, if a label or a comment stands before it.
    column: Option<usize>,
    is_more_than_some_need: bool,
}

pub(super) struct Sites<'a> {
    original: &'a Build,
    pub text: Text<'a>,
    /// For each line, how many instructions it is a front of.
    uses: Vec<usize>,
    /// By line, from 0.
    placed: BTreeMap<usize, Site>,
    /// The lines before which nothing may go, and why.
    forbidden: HashMap<usize, String>,
    /// What each instruction asked for the last time, and the line that got it.
    granted: HashMap<(Stage, usize), (Mend, usize)>,
}

impl<'a> Sites<'a> {
    pub fn new(original: &'a Build) -> Sites<'a> {
        let text = Text::new(original.source.text());
        let (uses, placed) = (vec![0; text.line_count()], BTreeMap::new());
        let mut sites = Sites { original, text, uses, placed, forbidden: HashMap::new(), granted: HashMap::new() };
        for ordinal in 0..original.places.len() {
            sites.fronts(ordinal).iter().filter_map(|spot| spot.line).for_each(|line| sites.uses[line] += 1);
        }
        sites
    }

    fn fronts(&self, ordinal: usize) -> &'a [Spot] {
        let all = &self.original.assembly.instructions;
        let (own, earlier) = (&all[ordinal].spots, ordinal.checked_sub(1).map_or(&[][..], |it| &all[it].spots));
        let shared = own.iter().rev().zip(earlier.iter().rev()).take_while(|(a, b)| a.expansion == b.expansion).count();
        &own[..=own.len() - shared.max(1)]
    }

    /// The lines that have something for the instruction.
    pub fn placed_before(&self, ordinal: usize) -> impl Iterator<Item = usize> {
        self.fronts(ordinal).iter().filter_map(|spot| spot.line).filter(|line| self.placed.contains_key(line))
    }

    /// How many bytes have been inserted just before an instruction.
    pub fn bytes_before(&self, ordinal: usize) -> usize {
        self.placed_before(ordinal).map(|line| 4 * self.placed[&line].mend.lines(self.original.processor).len()).sum()
    }

    /// Takes back what stands before the line, and lets nothing go there again.
    pub fn forbid(&mut self, line: usize, reason: &str) {
        self.placed.remove(&line);
        self.granted.retain(|_, granted| granted.1 != line);
        self.forbidden.insert(line, reason.into());
    }

    /// Where the statement starts in a front's line, or why nothing can go before it.
    fn column(&self, spot: &Spot) -> Result<Start, String> {
        let line = spot.line.ok_or("its line is in another file; run `fix` on a source that holds that text")?;
        self.forbidden.get(&line).map_or(Ok(()), |reason| Err(reason.clone()))?;
        let reason = "an argument of its macro gives both a label and the instruction";
        Ok((line, self.text.column(line, &spot.before).ok_or(reason)?))
    }

    /// A front that serves no other instruction, and that no branch can pass by.
    fn own_front(&self, ordinal: usize, want: &Want) -> Option<&'a Spot> {
        let is_own = |spot: &&Spot| self.column(spot).is_ok_and(|(line, _)| self.uses[line] == 1);
        self.fronts(ordinal).iter().take(if want.is_target { 1 } else { usize::MAX }).find(is_own)
    }

    /// Gives whether the source has changed. What has no place is added to `refused`.
    pub fn place(&mut self, stage: Stage, wants: Vec<Want>, refused: &mut Vec<Refusal>) -> bool {
        let mut is_changed = false;
        let mut by_line = BTreeMap::<_, Vec<(usize, Want)>>::new();
        let mut refuse = |want: Want, reason: String| {
            let fix = Fix::Insert(want.mend.lines(self.original.processor));
            refused.push(Refusal { line: want.line, instruction: want.instruction, fix, reason });
        };
        let (mut in_vain, mut chosen) = (Vec::new(), Vec::new());
        for want in wants {
            match want.ordinal {
                Ok(ordinal) => {
                    let last_time = self.granted.get(&(stage, ordinal)).filter(|granted| granted.0 == want.mend);
                    in_vain.extend(last_time.map(|granted| granted.1));
                    by_line.entry(self.fronts(ordinal)[0].line).or_default().push((ordinal, want));
                }
                Err(reason) => refuse(want, reason.into()),
            }
        }
        for (line, group) in by_line {
            // A macro is mended once if each use needs the same. Else each use has its own line, if that can be.
            let is_uniform = line.is_some_and(|line| self.uses[line] == group.len())
                && group.iter().all(|(_, want)| want.mend == group[0].1.mend);
            let has_own_lines = !is_uniform && group.iter().all(|(at, want)| self.own_front(*at, want).is_some());
            for (ordinal, want) in group {
                let fronts = self.fronts(ordinal);
                let own = self.own_front(ordinal, &want).filter(|_| has_own_lines || line.is_none());
                let spot = own.or_else(|| fronts.iter().find(|spot| self.column(spot).is_ok()));
                match self.column(spot.or_else(|| fronts.iter().find(|spot| spot.line.is_some())).unwrap_or(&fronts[0]))
                {
                    Ok(place) => chosen.push((place, ordinal, want)),
                    Err(reason) => refuse(want, reason),
                }
            }
        }
        for line in in_vain {
            self.forbid(
                line,
                "it does not take effect there; a label or data may stand between its line and the instruction",
            );
            is_changed = true;
        }
        if !is_changed {
            chosen.sort_by_key(|it| it.0.0);
            chosen.chunk_by(|a, b| a.0.0 == b.0.0).for_each(|group| self.grant(stage, group));
        }
        is_changed || !chosen.is_empty()
    }

    fn grant(&mut self, stage: Stage, group: &[(Start, usize, Want)]) {
        let (line, mut all) = (group[0].0.0, Mend::default());
        let site = self.placed.entry(line).or_default();
        for &((_, column), ordinal, ref want) in group {
            all.join(&want.mend);
            site.column = site.column.or(column);
            self.granted.insert((stage, ordinal), (want.mend.clone(), line));
            for subject in &want.subjects {
                site.subjects.extend((!site.subjects.contains(subject)).then(|| subject.clone()));
            }
        }
        site.is_more_than_some_need |= group.len() < self.uses[line] || group.iter().any(|it| it.2.mend != all);
        site.mend.add(&all);
    }

    /// The source with all that has been placed, and with these other changes.
    pub fn render(&self, changes: &BTreeMap<usize, Change>) -> Source {
        let insertions = self.placed.iter().map(|(&line, site)| {
            let comment = text::comment(&site.subjects);
            (
                line,
                text::Insertion {
                    column: site.column,
                    instructions: site.mend.lines(self.original.processor),
                    comment,
                },
            )
        });
        let (text, added) = self.text.with(&insertions.collect(), changes);
        self.original.source.with_lines_added(text, added)
    }

    pub fn insertions(self) -> Vec<Insertion> {
        let insertion = |(line, site): (usize, Site)| Insertion {
            line: line + 1,
            fix: Fix::Insert(site.mend.lines(self.original.processor)),
            subjects: site.subjects,
            is_more_than_some_need: site.is_more_than_some_need,
        };
        self.placed.into_iter().map(insertion).collect()
    }
}
