//! The nodes of graphs: for each kind, how it is added, read, changed, and changed in an instance.

use super::copies::{linear, within};
use super::launches::Request;
use crate::device::{Device, device};
use crate::error::{Error, Outcome, require};
use crate::foreign::{In, Out, Pointer};
use crate::handles::Handle;
use crate::launch::Sizes;
use crate::transfer::{Copy, Fill};
use crate::work::{HostCall, Work};

/// `hipMemAllocNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Reservation {
    pool_and_access: [u64; 13],
    size: u64,
    start: Pointer,
}

fn add(node: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, work: Work) -> Outcome {
    let device = &mut *device();
    device.check(&work)?;
    node.put_new(|| device.graphs.add(graph, after.list(count)?, work))
}

fn change(node: Handle, work: Work) -> Outcome {
    let device = &mut *device();
    device.check(&work).and_then(|()| device.graphs.change(node, work))
}

fn change_in(instance: Handle, node: Handle, work: Work) -> Outcome {
    let device = &mut *device();
    device.check(&work)?;
    let work = device.graphs.frozen(work)?;
    let step = device.graphs.instances.get(instance)?.step(node)?;
    require(step.work.node_type() == work.node_type()).map(|()| step.work = work)
}

/// `part` gives nothing for a node of another kind.
fn read<T: std::marker::Copy>(node: Handle, out: Out<T>, part: impl FnOnce(&Work) -> Option<T>) -> Outcome {
    out.put(part(&device().graphs.nodes.get(node)?.work).ok_or(Error::InvalidValue)?)
}

fn reserved(request: Out<Reservation>) -> Outcome<Work> {
    let given = request.as_in().get()?;
    require(given.size > 0)?;
    let (start, node) = device().heap.reserve(given.size)?;
    request.put(Reservation { start, ..given }).map(|()| Work::Allocate(start, given.size, node))
}

/// `hipGraphNodeParams` has a node's type, and its own structure 16 bytes on.
fn of_any_kind(given: In<u32>) -> Outcome<Work> {
    let own = given.skipping(16);
    Ok(match given.get()? {
        0 => own.cast::<Request>().get()?.work()?,
        1 => Work::Copy(own.skipping(16).cast().get()?),
        2 => Work::Fill(own.cast().get()?),
        3 => Work::Call(own.cast().get()?),
        4 => Work::Child(own.cast().get()?),
        5 => Work::Nothing,
        6 => Work::WaitFor(own.cast().get()?),
        7 => Work::Record(own.cast().get()?),
        10 => reserved(own.cast().as_out())?,
        11 => Work::Free(own.cast().get()?),
        _ => return Err(Error::InvalidValue),
    })
}

/// Exports the three functions that make a kind of node from these arguments.
macro_rules! kind_of_node {
    ($add:ident, $change:ident, $change_in:ident, |$($argument:ident: $type:ty),*| $work:expr) => {
        exports!(
            fn $add(node: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, $($argument: $type),*) {
                add(node, graph, after, count, $work)
            }

            fn $change(node: Handle, $($argument: $type),*) {
                change(node, $work)
            }

            fn $change_in(instance: Handle, node: Handle, $($argument: $type),*) {
                change_in(instance, node, $work)
            }
        );
    };
}

kind_of_node!(hipGraphAddNode, hipGraphNodeSetParams, hipGraphExecNodeSetParams, |given: In<u32>| of_any_kind(given)?);
kind_of_node!(hipGraphAddKernelNode, hipGraphKernelNodeSetParams, hipGraphExecKernelNodeSetParams, |request: In<
    Request,
>| request
    .get()?
    .work()?);
kind_of_node!(hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams, hipGraphExecMemcpyNodeSetParams, |copy: In<Copy>| {
    Work::Copy(copy.get()?)
});
kind_of_node!(
    hipGraphAddMemcpyNode1D,
    hipGraphMemcpyNodeSetParams1D,
    hipGraphExecMemcpyNodeSetParams1D,
    |to: Pointer, from: Pointer, size: u64, kind: u32| linear(to, from, size, kind)
);
kind_of_node!(
    hipGraphAddMemcpyNodeFromSymbol,
    hipGraphMemcpyNodeSetParamsFromSymbol,
    hipGraphExecMemcpyNodeSetParamsFromSymbol,
    |to: Pointer, symbol: Pointer, size: u64, offset: u64, kind: u32| linear(
        to,
        within(symbol, size, offset)?,
        size,
        kind
    )
);
kind_of_node!(
    hipGraphAddMemcpyNodeToSymbol,
    hipGraphMemcpyNodeSetParamsToSymbol,
    hipGraphExecMemcpyNodeSetParamsToSymbol,
    |symbol: Pointer, from: Pointer, size: u64, offset: u64, kind: u32| linear(
        within(symbol, size, offset)?,
        from,
        size,
        kind
    )
);
kind_of_node!(hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams, hipGraphExecMemsetNodeSetParams, |fill: In<Fill>| {
    Work::Fill(fill.get()?)
});
kind_of_node!(hipGraphAddHostNode, hipGraphHostNodeSetParams, hipGraphExecHostNodeSetParams, |call: In<HostCall>| {
    Work::Call(call.get()?)
});
kind_of_node!(
    hipGraphAddEventRecordNode,
    hipGraphEventRecordNodeSetEvent,
    hipGraphExecEventRecordNodeSetEvent,
    |event: Handle| Work::Record(event)
);
kind_of_node!(
    hipGraphAddEventWaitNode,
    hipGraphEventWaitNodeSetEvent,
    hipGraphExecEventWaitNodeSetEvent,
    |event: Handle| Work::WaitFor(event)
);

exports!(
    fn hipGraphAddEmptyNode(node: Out<Handle>, graph: Handle, after: In<Handle>, count: usize) {
        add(node, graph, after, count, Work::Nothing)
    }

    fn hipGraphAddChildGraphNode(node: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, child: Handle) {
        add(node, graph, after, count, Work::Child(child))
    }

    fn hipGraphExecChildGraphNodeSetParams(instance: Handle, node: Handle, child: Handle) {
        change_in(instance, node, Work::Child(child))
    }

    fn hipGraphAddMemAllocNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        request: Out<Reservation>,
    ) {
        add(node, graph, after, count, reserved(request)?)
    }

    #[also("hipDrvGraphAddMemFreeNode")]
    fn hipGraphAddMemFreeNode(node: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, start: Pointer) {
        add(node, graph, after, count, Work::Free(start))
    }

    fn hipGraphNodeGetType(node: Handle, out: Out<u32>) {
        read(node, out, |work| Some(work.node_type()))
    }

    fn hipGraphKernelNodeGetParams(node: Handle, out: Out<Request>) {
        let Device { graphs, .. } = &mut *device();
        let node = graphs.nodes.get(node)?;
        let Work::Kernel(launch, kernel) = &node.work else { return Err(Error::InvalidValue) };
        let offsets = launch.function.kernel.explicit_parameters().map(|parameter| parameter.offset);
        if node
            .shown
            .last()
            .is_none_or(|shown| shown.0.len() != launch.arguments.len() || shown.1.len() != offsets.clone().count())
        {
            node.shown.push((launch.arguments.clone(), vec![In::NULL; offsets.clone().count()]));
        }
        let (bytes, pointers) = node.shown.last_mut().ok_or(Error::Unknown)?;
        bytes.copy_from_slice(&launch.arguments);
        pointers.iter_mut().zip(offsets).for_each(|(pointer, offset)| *pointer = In::to(bytes).skipping(offset));
        let (groups, size, lds) = (Sizes(launch.grid.groups), Sizes(launch.grid.group_size), launch.grid.lds);
        out.put(Request { kernel: *kernel, groups, size, lds, pointers: In::to(pointers), extra: In::NULL })
    }

    fn hipGraphMemcpyNodeGetParams(node: Handle, out: Out<Copy>) {
        read(node, out, |work| if let Work::Copy(copy) = *work { Some(copy) } else { None })
    }

    fn hipGraphMemsetNodeGetParams(node: Handle, out: Out<Fill>) {
        read(node, out, |work| if let Work::Fill(fill) = *work { Some(fill) } else { None })
    }

    fn hipGraphHostNodeGetParams(node: Handle, out: Out<HostCall>) {
        read(node, out, |work| if let Work::Call(call) = *work { Some(call) } else { None })
    }

    fn hipGraphChildGraphNodeGetGraph(node: Handle, out: Out<Handle>) {
        read(node, out, |work| if let Work::Child(child) = *work { Some(child) } else { None })
    }

    fn hipGraphEventRecordNodeGetEvent(node: Handle, out: Out<Handle>) {
        read(node, out, |work| if let Work::Record(event) = *work { Some(event) } else { None })
    }

    fn hipGraphEventWaitNodeGetEvent(node: Handle, out: Out<Handle>) {
        read(node, out, |work| if let Work::WaitFor(event) = *work { Some(event) } else { None })
    }

    fn hipGraphMemAllocNodeGetParams(node: Handle, out: Out<Reservation>) {
        // Pinned memory, with no handle for other processes, on device 0.
        let pool_and_access = std::array::from_fn(|index| u64::from(index < 2));
        read(node, out, |work| match *work {
            Work::Allocate(start, size, _) => Some(Reservation { pool_and_access, size, start }),
            _ => None,
        })
    }

    fn hipGraphMemFreeNodeGetParams(node: Handle, out: Out<Pointer>) {
        read(node, out, |work| if let Work::Free(start) = *work { Some(start) } else { None })
    }
);
