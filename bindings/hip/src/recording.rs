//! Stream capture, which records a stream's work as a graph. It has nothing to do with `--capture`.

use crate::device::Device;
use crate::error::{Error, Outcome};
use crate::handles::Handle;
use crate::work::Work;

pub struct Recording {
    pub graph: Handle,
    /// The stream in which it began.
    origin: Handle,
    /// Whether the program has yet to be given the graph.
    owns_graph: bool,
    pub is_invalid: bool,
}

/// The nodes that later work comes after.
#[derive(Clone)]
pub struct Frontier {
    pub recording: Handle,
    pub nodes: Vec<Handle>,
}

impl Device {
    /// Records into a new graph, or after some nodes of a given one.
    pub fn begin_recording(&mut self, named: Handle, graph: Option<Handle>, nodes: Vec<Handle>) -> Outcome {
        let origin = self.streams.resolve(named)?;
        if origin == Handle::NULL {
            return Err(Error::StreamCaptureUnsupported);
        }
        if self.streams.0.get(origin)?.frontier.is_some() {
            return Err(Error::IllegalState);
        }
        let (owns_graph, graph) = (graph.is_none(), graph.unwrap_or_else(|| self.graphs.create()));
        self.graphs.check_members(graph, &nodes)?;
        let recording = self.recordings.add(Recording { graph, origin, owns_graph, is_invalid: false });
        self.streams.0.get(origin)?.frontier = Some(Frontier { recording, nodes });
        Ok(())
    }

    pub fn end_recording(&mut self, named: Handle) -> Outcome<Handle> {
        let stream = self.streams.resolve(named)?;
        let Frontier { recording: handle, nodes } =
            self.streams.0.get(stream)?.frontier.clone().ok_or(Error::IllegalState)?;
        if self.recordings.get(handle)?.origin != stream {
            return Err(self.invalidate(handle, Error::StreamCaptureUnmatched));
        }
        let (recording, joined) = (self.recordings.remove(handle)?, self.graphs.ancestors(nodes));
        let streams = self.streams.0.all.values_mut();
        let frontiers: Vec<_> = streams.filter_map(|it| it.frontier.take_if(|it| it.recording == handle)).collect();
        self.events.all.values_mut().for_each(|event| _ = event.frontier.take_if(|it| it.recording == handle));
        let error = match frontiers.iter().flat_map(|it| &it.nodes).all(|node| joined.contains(node)) {
            _ if recording.is_invalid => Error::StreamCaptureInvalidated,
            false => Error::StreamCaptureUnjoined,
            true => return Ok(recording.graph),
        };
        if recording.owns_graph {
            self.graphs.destroy(recording.graph)?;
        }
        Err(error)
    }

    fn invalidate(&mut self, recording: Handle, error: Error) -> Error {
        self.recordings.get(recording).into_iter().for_each(|recording| recording.is_invalid = true);
        error
    }

    /// Work that is only recorded cannot be waited for.
    pub fn refuse_while_captured(&mut self, stream: Handle) -> Outcome {
        let error = if stream == Handle::NULL { Error::StreamCaptureImplicit } else { Error::StreamCaptureUnsupported };
        let found = self.streams.ordered_with(stream).find_map(|it| Some(it.frontier.as_ref()?.recording));
        found.map_or(Ok(()), |recording| Err(self.invalidate(recording, error)))
    }

    /// A stream joins a recording by waiting for one of its events.
    pub fn is_captured(&mut self, stream: Handle, work: &Work) -> Outcome<bool> {
        let joins = match work {
            Work::WaitFor(event) => self.events.get(*event)?.frontier.is_some(),
            _ => false,
        };
        Ok(joins || self.streams.0.get(stream)?.frontier.is_some())
    }

    pub fn record(&mut self, stream: Handle, work: Work) -> Outcome {
        let own = self.streams.0.get(stream)?.frontier.clone();
        let awaited = match work {
            Work::WaitFor(event) => self.events.get(event)?.frontier.clone(),
            _ => None,
        };
        let mut frontier = own.or_else(|| awaited.clone()).ok_or(Error::IllegalState)?;
        let Recording { graph, is_invalid, .. } = *self.recordings.get(frontier.recording)?;
        match (work, awaited) {
            _ if is_invalid => return Err(Error::StreamCaptureInvalidated),
            _ if stream == Handle::NULL => {
                return Err(self.invalidate(frontier.recording, Error::StreamCaptureImplicit));
            }
            (_, Some(awaited)) if awaited.recording != frontier.recording => {
                return Err(self.invalidate(frontier.recording, Error::StreamCaptureMerge));
            }
            (_, Some(awaited)) => frontier.add(awaited.nodes),
            (Work::Record(event), _) => self.events.get(event)?.frontier = Some(frontier.clone()),
            (work, None) => frontier.nodes = vec![self.graphs.add(graph, frontier.nodes, work)?],
        }
        self.streams.0.get(stream)?.frontier = Some(frontier);
        Ok(())
    }
}

impl Frontier {
    pub fn add(&mut self, nodes: Vec<Handle>) {
        self.nodes.extend(nodes);
        self.nodes.sort();
        self.nodes.dedup();
    }
}
