//! Barriers that cannot complete, or that the launch does not provide.

use gfxasm_code::flow::{Destination, Flow, control_of};
use gfxasm_code::launch::Launch;
use gfxasm_isa::{Control, Feature, Operation, Role};
use gfxasm_object::descriptor::Directive;

use super::{Notes, warn_at};

const RULE: &str = "barrier";
const GROUP: i16 = -1;
const CLUSTER: i16 = -3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Signals and waits in one, as before gfx12.
    Whole,
    Signal,
    Wait,
    Join,
    Initialise,
    /// Code that is not followed, and may do any of these.
    Unknown,
}

#[derive(Clone, Copy)]
struct Use {
    step: usize,
    kind: Kind,
    /// `None` if it is in `m0`, which can only name a named barrier.
    number: Option<i16>,
}

pub(super) fn check(flow: &Flow, launch: &Launch, notes: &mut Notes) {
    let is_split = launch.value(Directive::ThreadGroupSplit) != 0;
    if !is_split && !launch.processor.has(Feature::Gfx12) {
        return;
    }
    let uses: Vec<_> = flow.reachable_steps().filter_map(|step| use_at(flow, step)).collect();
    // A group of one wave ignores its own barrier.
    let is_one_wave = launch.stated(".max_flat_workgroup_size").is_some_and(|size| size <= launch.wave.lanes().into());
    if let Some(first) = uses.iter().find(|it| it.kind == Kind::Whole).filter(|_| is_split && !is_one_wave) {
        let cause = "cannot be used where a group's waves may run on several compute units";
        warn_at(notes, RULE, flow, first.step, format_args!("{cause}; set .amdhsa_tg_split 0"));
    }
    if !is_one_wave {
        own_barrier(flow, &uses, notes);
    }
    shared_barriers(flow, launch, &uses, notes);
}

fn use_at(flow: &Flow, step: usize) -> Option<Use> {
    let instruction = flow.steps[step].decoded.as_ref().ok()?;
    let kind = match (instruction.operation(), control_of(&flow.steps[step])) {
        (Operation::Barrier, _) => Kind::Whole,
        (Operation::BarrierSignal | Operation::BarrierSignalFirst, _) => Kind::Signal,
        (Operation::BarrierWait, _) => Kind::Wait,
        (Operation::BarrierJoin, _) => Kind::Join,
        (Operation::BarrierInitialise, _) => Kind::Initialise,
        (_, Control::Call) => Kind::Unknown,
        (_, Control::Jump) if !matches!(flow.destination(step), Some(Destination::Step(_))) => Kind::Unknown,
        _ => return None,
    };
    let number = flow.region.codec.view(instruction).value(Role::Source(0)).map(|bits| bits as i16);
    Some(Use { step, kind, number })
}

/// Each wave must signal the group's barrier itself before it waits, and wait after it has signalled.
fn own_barrier(flow: &Flow, uses: &[Use], notes: &mut Notes) {
    let own: Vec<_> = uses.iter().filter(|it| it.number == Some(GROUP) || it.kind == Kind::Unknown).collect();
    if own.iter().all(|it| it.kind == Kind::Unknown) {
        return;
    }
    let within = |block: usize| {
        let [start, end] = [flow.blocks[block].steps.start, flow.blocks[block].steps.end];
        &own[own.partition_point(|it| it.step < start)..own.partition_point(|it| it.step < end)]
    };
    // The signals that are open on some path. A wait that none reaches hangs, so no path goes on after it.
    let mut is_signalled = vec![None; flow.steps.len()];
    let mut is_awaited = vec![false; flow.steps.len()];
    let through = |block: usize, open: &mut Option<Vec<usize>>| {
        for &&Use { step, kind, .. } in within(block) {
            let Some(signals) = open else { return };
            if matches!(kind, Kind::Wait | Kind::Unknown) {
                is_signalled[step] = Some(!signals.is_empty());
                signals.iter().for_each(|&signal| is_awaited[signal] = true);
            }
            *open = match kind {
                Kind::Wait if signals.is_empty() => None,
                Kind::Wait => Some(Vec::new()),
                Kind::Signal | Kind::Unknown => Some(vec![step]),
                _ => open.take(),
            };
            if kind == Kind::Signal {
                is_signalled[step] = Some(true);
            }
        }
    };
    let join = |known: &mut Option<Vec<usize>>, other: &Option<Vec<usize>>| {
        let before = known.as_ref().map(Vec::len);
        if let Some(other) = other {
            let known = known.get_or_insert_default();
            known.extend(other);
            known.sort_unstable();
            known.dedup();
        }
        known.as_ref().map(Vec::len) != before
    };
    // A subroutine may wait for its caller's signal.
    let roots = flow.entries.iter().map(|&block| (block, Some(Vec::from_iter((block > 0).then_some(0)))));
    flow.follow(roots, through, join);
    for &&Use { step, kind, .. } in &own {
        let rest = match (kind, is_signalled[step]) {
            (Kind::Wait, Some(false)) => {
                "waits for ever, since no path signals the barrier first; put `s_barrier_signal -1` before it"
            }
            (Kind::Signal, Some(true)) if !is_awaited[step] => {
                "has no wait before the next signal or the end, which can leave the barrier unusable; put `s_barrier_wait -1` after it"
            }
            _ => continue,
        };
        warn_at(notes, RULE, flow, step, rest);
    }
}

/// Other waves may signal the cluster's barrier and the named ones, on paths of their own.
fn shared_barriers(flow: &Flow, launch: &Launch, uses: &[Use], notes: &mut Notes) {
    let is_named =
        |it: &Use| !matches!(it.kind, Kind::Whole | Kind::Unknown) && it.number.is_none_or(|number| number > 0);
    let given = 4 * launch.value(Directive::NamedBarrierCount) as i16;
    // A wait is for the barrier that the wave has joined, whichever it names.
    let is_missing = |it: &&Use| is_named(it) && it.number.filter(|_| it.kind != Kind::Wait).unwrap_or(1) > given;
    if let Some(missing) = uses.iter().find(is_missing).filter(|_| launch.processor.has(Feature::Gfx1250)) {
        let blocks = (missing.number.unwrap_or(1) as u16).div_ceil(4);
        let cause = format_args!("does nothing, since the descriptor gives {given} named barriers");
        warn_at(notes, RULE, flow, missing.step, format_args!("{cause}; set .amdhsa_named_barrier_count {blocks}"));
        return;
    }
    if uses.iter().any(|it| it.kind == Kind::Unknown) {
        return;
    }
    let is_of_cluster = |it: &Use| it.number == Some(CLUSTER);
    type Choice<'a> = &'a dyn Fn(&Use) -> bool;
    let lacks: [(Choice, _, _); 3] = [
        (
            &is_of_cluster,
            Kind::Signal,
            "waits for ever, since nothing signals the cluster's barrier; add `s_barrier_signal -3`",
        ),
        (&is_named, Kind::Signal, "waits for ever, since nothing signals a named barrier; add an s_barrier_signal"),
        (&is_named, Kind::Join, "does not wait, since no wave joins a named barrier; put an s_barrier_join before it"),
    ];
    let mut reported = None;
    for (is_meant, needed, rest) in lacks {
        let first = |kind| uses.iter().find(|it| it.kind == kind && is_meant(it)).map(|it| it.step);
        if let Some(step) = first(Kind::Wait).filter(|&step| first(needed).is_none() && reported != Some(step)) {
            warn_at(notes, RULE, flow, step, rest);
            reported = Some(step);
        }
    }
}
