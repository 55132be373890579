//! Graphs, their edges and their instances.

use crate::device::{Device, device};
use crate::error::{Error, Outcome, require};
use crate::foreign::{In, Out};
use crate::graphs::Update;
use crate::handles::Handle;
use crate::streams::submit;
use crate::work::Work;

/// `hipGraphInstantiateParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instantiation {
    wrong_node: Handle,
    flags: u64,
    result: u32,
    stream: Handle,
}

/// With no list it gives the count. Otherwise `count` says how much room there is, and then how much was used.
fn put_list(list: &Out<Handle>, count: &Out<usize>, mut all: Vec<Handle>) -> Outcome {
    if list.is_null() {
        return count.put(all.len());
    }
    let (room, length) = (count.as_in().get()?, all.len());
    all.resize(room, Handle::NULL);
    list.put_all(&all).and(count.put(length.min(room)))
}

fn change_edges(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize, adds: bool) -> Outcome {
    let (from, to, graphs) = (from.list(count)?, to.list(count)?, &mut device().graphs);
    graphs.check_members(graph, &from).and(graphs.check_members(graph, &to))?;
    from.into_iter().zip(to).try_for_each(|(from, to)| {
        let after = &mut graphs.nodes.get(to)?.after;
        require(from != to && after.contains(&from) != adds)?;
        after.retain(|&earlier| earlier != from);
        after.extend(adds.then_some(from));
        Ok(())
    })
}

exports!(
    fn hipGraphCreate(graph: Out<Handle>, flags: u32) {
        require(flags == 0).and_then(|()| graph.put_new(|| Ok(device().graphs.create())))
    }

    fn hipGraphDestroy(graph: Handle) {
        let Device { graphs, heap, .. } = &mut *device();
        graphs.destroy(graph).map(|()| heap.sweep())
    }

    fn hipGraphClone(copy: Out<Handle>, graph: Handle) {
        copy.put_new(|| device().graphs.copy(graph))
    }

    fn hipGraphNodeFindInClone(node: Out<Handle>, original: Handle, copy: Handle) {
        let nodes = &device().graphs.nodes.all;
        let found = nodes.iter().find(|(_, node)| node.graph == copy && node.original == Some(original));
        node.put(*found.ok_or(Error::InvalidValue)?.0)
    }

    fn hipGraphDestroyNode(node: Handle) {
        device().graphs.remove_node(node)
    }

    fn hipGraphAddDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) {
        change_edges(graph, from, to, count, true)
    }

    fn hipGraphRemoveDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) {
        change_edges(graph, from, to, count, false)
    }

    fn hipGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) {
        put_list(&nodes, &count, device().graphs.graphs.get(graph)?.clone())
    }

    fn hipGraphGetRootNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) {
        let graphs = &mut device().graphs;
        let roots = graphs.graphs.get(graph)?.iter().filter(|node| graphs.nodes.all[node].after.is_empty());
        put_list(&nodes, &count, roots.copied().collect())
    }

    fn hipGraphGetEdges(graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Out<usize>) {
        require(from.is_null() == to.is_null())?;
        let ((earlier, later), room) = (device().graphs.edges(graph)?.into_iter().unzip(), count.as_in().get()?);
        put_list(&from, &count, earlier).and_then(|()| count.put(room)).and_then(|()| put_list(&to, &count, later))
    }

    fn hipGraphNodeGetDependencies(node: Handle, nodes: Out<Handle>, count: Out<usize>) {
        put_list(&nodes, &count, device().graphs.nodes.get(node)?.after.clone())
    }

    fn hipGraphNodeGetDependentNodes(node: Handle, nodes: Out<Handle>, count: Out<usize>) {
        let graphs = &mut device().graphs;
        let graph = graphs.nodes.get(node)?.graph;
        put_list(&nodes, &count, graphs.edges(graph)?.iter().filter(|it| it.0 == node).map(|it| it.1).collect())
    }

    fn hipGraphInstantiate(instance: Out<Handle>, graph: Handle, wrong_node: Out<Handle>, log: Out<u8>, room: usize) {
        wrong_node.offer(Handle::NULL);
        _ = log.put_text("", room.min(1) as i32);
        hipGraphInstantiateWithFlags(instance, graph, 0)
    }

    fn hipGraphInstantiateWithFlags(instance: Out<Handle>, graph: Handle, flags: u64) {
        let graphs = &mut device().graphs;
        require(flags < 16)?;
        instance.put_new(|| graphs.instance(graph, flags).map(|made| graphs.instances.add(made)))
    }

    fn hipGraphInstantiateWithParams(instance: Out<Handle>, graph: Handle, request: Out<Instantiation>) {
        let given = request.as_in().get()?;
        let outcome = hipGraphInstantiateWithFlags(instance, graph, given.flags);
        request.put(Instantiation { wrong_node: Handle::NULL, result: outcome.is_err().into(), ..given }).and(outcome)
    }

    fn hipGraphExecGetFlags(instance: Handle, flags: Out<u64>) {
        flags.put(device().graphs.instances.get(instance)?.flags)
    }

    fn hipGraphExecDestroy(instance: Handle) {
        let Device { graphs, heap, .. } = &mut *device();
        graphs.instances.remove(instance).map(drop).map(|()| heap.sweep())
    }

    fn hipGraphExecUpdate(instance: Handle, graph: Handle, wrong_node: Out<Handle>, result: Out<Update>) {
        let graphs = &mut device().graphs;
        result.put(Update::Failed)?;
        let new = graphs.instance(graph, 0)?;
        let refusal = graphs.instances.get(instance)?.update(new).err();
        let (update, node) = refusal.unwrap_or((Update::Done, Handle::NULL));
        wrong_node.offer(node);
        result.put(update).and(refusal.map_or(Ok(()), |_| Err(Error::GraphExecUpdateFailure)))
    }

    fn hipGraphUpload(instance: Handle, stream: Handle) {
        let device = &mut *device();
        device.graphs.instances.get(instance).and(device.streams.resolve(stream)).map(drop)
    }

    #[also("hipGraphLaunch_spt")]
    fn hipGraphLaunch(instance: Handle, stream: Handle) {
        hipGraphUpload(instance, stream)?;
        let works = device().graphs.instances.get(instance)?.works();
        works.into_iter().try_for_each(|work| submit(stream, work))
    }

    fn hipGraphNodeSetEnabled(instance: Handle, node: Handle, is_enabled: u32) {
        let graphs = &mut device().graphs;
        let step = graphs.instances.get(instance)?.step(node)?;
        require(matches!(step.work, Work::Kernel(..) | Work::Copy(_) | Work::Fill(_)))?;
        step.is_enabled = is_enabled != 0;
        Ok(())
    }

    fn hipGraphNodeGetEnabled(instance: Handle, node: Handle, is_enabled: Out<u32>) {
        is_enabled.put(device().graphs.instances.get(instance)?.step(node)?.is_enabled.into())
    }
);
