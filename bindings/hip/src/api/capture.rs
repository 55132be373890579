//! Stream capture. A call that a capture's mode would forbid, such as `hipMalloc`, is allowed.

use std::cell::Cell;

use crate::device::device;
use crate::error::{Error, require};
use crate::foreign::{In, Out, Pointer};
use crate::handles::Handle;

const MODES: u32 = 3;

thread_local! {
    static MODE: Cell<u32> = const { Cell::new(0) };
}

exports!(
    #[also("hipStreamBeginCapture_spt")]
    fn hipStreamBeginCapture(stream: Handle, mode: u32) {
        require(mode < MODES).and_then(|()| device().begin_recording(stream, None, Vec::new()))
    }

    fn hipStreamBeginCaptureToGraph(
        stream: Handle,
        graph: Handle,
        after: In<Handle>,
        _edges: Pointer,
        count: usize,
        mode: u32,
    ) {
        require(mode < MODES).and_then(|()| device().begin_recording(stream, Some(graph), after.list(count)?))
    }

    #[also("hipStreamEndCapture_spt")]
    fn hipStreamEndCapture(stream: Handle, graph: Out<Handle>) {
        graph.put(Handle::NULL).and_then(|()| graph.put(device().end_recording(stream)?))
    }

    #[also("hipStreamIsCapturing_spt")]
    fn hipStreamIsCapturing(stream: Handle, status: Out<u32>) {
        hipStreamGetCaptureInfo(stream, status, In::NULL.as_out())
    }

    #[also("hipStreamGetCaptureInfo_spt")]
    fn hipStreamGetCaptureInfo(stream: Handle, status: Out<u32>, id: Out<Handle>) {
        hipStreamGetCaptureInfo_v2(stream, status, id, In::NULL.as_out(), In::NULL.as_out(), In::NULL.as_out())
    }

    /// The list of nodes lasts until the next call for the stream.
    #[also("hipStreamGetCaptureInfo_v2_spt")]
    fn hipStreamGetCaptureInfo_v2(
        stream: Handle,
        status: Out<u32>,
        id: Out<Handle>,
        graph: Out<Handle>,
        nodes: Out<In<Handle>>,
        count: Out<usize>,
    ) {
        let device = &mut *device();
        let Some(frontier) = &device.streams.named(stream)?.frontier else { return status.put(0) };
        let recording = device.recordings.get(frontier.recording)?;
        id.offer(frontier.recording);
        graph.offer(recording.graph);
        nodes.offer(In::to(&frontier.nodes));
        count.offer(frontier.nodes.len());
        status.put(1 + u32::from(recording.is_invalid))
    }

    fn hipStreamUpdateCaptureDependencies(stream: Handle, nodes: In<Handle>, count: usize, replaces: u32) {
        let (nodes, device) = (nodes.list(count)?, &mut *device());
        let frontier = device.streams.named(stream)?.frontier.as_mut().ok_or(Error::IllegalState)?;
        require(replaces <= 1)
            .and(device.graphs.check_members(device.recordings.get(frontier.recording)?.graph, &nodes))?;
        frontier.nodes.retain(|_| replaces == 0);
        frontier.add(nodes);
        Ok(())
    }

    fn hipThreadExchangeStreamCaptureMode(mode: Out<u32>) {
        let new = mode.as_in().get()?;
        require(new < MODES).and_then(|()| mode.put(MODE.replace(new)))
    }
);
