//! Graphs of work, and their instances, which run one node at a time.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, Outcome, require};
use crate::foreign::In;
use crate::handles::{Handle, Handles};
use crate::work::Work;

pub struct Graphs {
    /// Each graph's nodes, in the order in which they were added.
    pub graphs: Handles<Vec<Handle>>,
    pub nodes: Handles<Node>,
    pub instances: Handles<Instance>,
}

pub struct Node {
    pub graph: Handle,
    pub work: Work,
    pub after: Vec<Handle>,
    /// The node that it is a copy of.
    pub original: Option<Handle>,
    /// Kernel arguments that the program was shown, and the pointers to each. It may use them while the node exists.
    pub shown: Vec<(Vec<u8>, Vec<In<u8>>)>,
}

pub struct Instance {
    /// In the order of the graph's nodes.
    steps: Vec<Step>,
    /// The steps' indices in an order in which they can run.
    order: Vec<usize>,
    pub flags: u64,
}

pub struct Step {
    node: Handle,
    after: BTreeSet<usize>,
    pub work: Work,
    pub is_enabled: bool,
}

/// `hipGraphExecUpdateResult`.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Update {
    Done = 0,
    Failed = 1,
    TopologyChanged = 2,
    TypeChanged = 3,
}

impl Graphs {
    pub fn new() -> Graphs {
        let error = Error::InvalidValue;
        Graphs { graphs: Handles::new(error), nodes: Handles::new(error), instances: Handles::new(error) }
    }

    pub fn create(&mut self) -> Handle {
        self.graphs.add(Vec::new())
    }

    pub fn destroy(&mut self, graph: Handle) -> Outcome {
        self.graphs.remove(graph)?.into_iter().try_for_each(|node| self.forget(node).map(drop))
    }

    /// Gives the graph that the node was in.
    fn forget(&mut self, node: Handle) -> Outcome<Handle> {
        let node = self.nodes.remove(node)?;
        self.release(&node.work);
        Ok(node.graph)
    }

    fn release(&mut self, work: &Work) {
        if let Work::Child(child) = *work {
            _ = self.destroy(child);
        }
    }

    pub fn remove_node(&mut self, node: Handle) -> Outcome {
        let graph = self.forget(node)?;
        self.graphs.get(graph)?.retain(|&other| other != node);
        for other in self.graphs.get(graph)?.iter() {
            self.nodes.get(*other)?.after.retain(|&earlier| earlier != node);
        }
        Ok(())
    }

    pub fn check_members(&mut self, graph: Handle, nodes: &[Handle]) -> Outcome {
        self.graphs.get(graph)?;
        nodes.iter().try_for_each(|&node| require(self.nodes.get(node)?.graph == graph))
    }

    /// A node has its own copy of a child graph, so no graph can hold itself.
    fn owned(&mut self, work: Work) -> Outcome<Work> {
        Ok(if let Work::Child(child) = work { Work::Child(self.copy(child)?) } else { work })
    }

    pub fn add(&mut self, graph: Handle, after: Vec<Handle>, work: Work) -> Outcome<Handle> {
        self.check_members(graph, &after)?;
        require(BTreeSet::from_iter(&after).len() == after.len())?;
        let work = self.owned(work)?;
        let node = self.nodes.add(Node { graph, work, after, original: None, shown: Vec::new() });
        self.graphs.get(graph)?.push(node);
        Ok(node)
    }

    pub fn change(&mut self, node: Handle, work: Work) -> Outcome {
        require(self.nodes.get(node)?.work.node_type() == work.node_type())?;
        let work = self.owned(work)?;
        let old = std::mem::replace(&mut self.nodes.get(node)?.work, work);
        self.release(&old);
        Ok(())
    }

    pub fn copy(&mut self, graph: Handle) -> Outcome<Handle> {
        let (originals, copy, mut copies) = (self.graphs.get(graph)?.clone(), self.create(), BTreeMap::new());
        for &original in &originals {
            let work = self.nodes.get(original)?.work.clone();
            copies.insert(original, self.add(copy, Vec::new(), work)?);
        }
        for original in originals {
            let after = self.nodes.get(original)?.after.iter().map(|earlier| copies[earlier]).collect();
            let node = self.nodes.get(copies[&original])?;
            (node.after, node.original) = (after, Some(original));
        }
        Ok(copy)
    }

    /// Each is from the earlier node to the later.
    pub fn edges(&mut self, graph: Handle) -> Outcome<Vec<(Handle, Handle)>> {
        let nodes = self.graphs.get(graph)?.iter();
        Ok(nodes.flat_map(|node| self.nodes.all[node].after.iter().map(|&earlier| (earlier, *node))).collect())
    }

    /// The nodes themselves, and all that they come after.
    pub fn ancestors(&self, mut nodes: Vec<Handle>) -> BTreeSet<Handle> {
        let mut seen = BTreeSet::new();
        while let Some(node) = nodes.pop() {
            if seen.insert(node) {
                nodes.extend(self.nodes.all.get(&node).iter().flat_map(|node| &node.after));
            }
        }
        seen
    }

    /// Later changes to a child graph must not reach an instance.
    pub fn frozen(&mut self, work: Work) -> Outcome<Work> {
        Ok(if let Work::Child(child) = work { Work::Sequence(self.instance(child, 0)?.works()) } else { work })
    }

    /// A graph with a cycle has none.
    pub fn instance(&mut self, graph: Handle, flags: u64) -> Outcome<Instance> {
        let nodes = self.graphs.get(graph)?.clone();
        let (indices, mut steps) = (BTreeMap::from_iter(nodes.iter().copied().zip(0..)), Vec::new());
        let mut followers = vec![Vec::new(); nodes.len()];
        for (index, &node) in nodes.iter().enumerate() {
            let Node { work, after, .. } = self.nodes.get(node)?;
            let (work, after) =
                (work.clone(), BTreeSet::<usize>::from_iter(after.iter().map(|earlier| indices[earlier])));
            after.iter().for_each(|&earlier| followers[earlier].push(index));
            steps.push(Step { node, after, work: self.frozen(work)?, is_enabled: true });
        }
        let mut waiting: Vec<_> = steps.iter().map(|step| step.after.len()).collect();
        let (mut ready, mut order) = (BTreeSet::from_iter((0..steps.len()).filter(|&it| waiting[it] == 0)), Vec::new());
        while let Some(index) = ready.pop_first() {
            order.push(index);
            for &follower in &followers[index] {
                waiting[follower] -= 1;
                ready.extend((waiting[follower] == 0).then_some(follower));
            }
        }
        require(order.len() == steps.len()).map(|()| Instance { steps, order, flags })
    }
}

impl Instance {
    pub fn step(&mut self, node: Handle) -> Outcome<&mut Step> {
        self.steps.iter_mut().find(|step| step.node == node).ok_or(Error::InvalidValue)
    }

    /// What a launch does, in order.
    pub fn works(&self) -> Vec<Work> {
        let steps = self.order.iter().map(|&index| &self.steps[index]).filter(|step| step.is_enabled);
        let works = steps.flat_map(|step| match &step.work {
            Work::Sequence(works) => &works[..],
            work => std::slice::from_ref(work),
        });
        works.cloned().collect()
    }

    /// Takes the work of a graph of the same shape. Otherwise gives the node of that graph that differs.
    pub fn update(&mut self, new: Instance) -> Result<(), (Update, Handle)> {
        if new.steps.len() != self.steps.len() {
            return Err((Update::TopologyChanged, Handle::NULL));
        }
        self.steps.iter().zip(&new.steps).try_for_each(|(old, new)| match () {
            _ if old.work.node_type() != new.work.node_type() => Err((Update::TypeChanged, new.node)),
            _ if old.after != new.after => Err((Update::TopologyChanged, new.node)),
            _ => Ok(()),
        })?;
        self.steps.iter_mut().zip(new.steps).for_each(|(old, new)| old.work = new.work);
        Ok(())
    }
}
