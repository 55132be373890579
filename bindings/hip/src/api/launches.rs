//! The ways to launch a kernel.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use crate::device::{Device, device};
use crate::error::{Error, Outcome, require};
use crate::foreign::{In, Out, Pointer};
use crate::handles::Handle;
use crate::launch::{Function, Launch, Sizes};
use crate::report;
use crate::streams::submit;
use crate::work::Work;

/// What stands between `<<<` and `>>>`.
struct Configuration {
    groups: Sizes,
    size: Sizes,
    lds: u64,
    stream: Handle,
    /// Only `hipSetupArgument` gives them so.
    arguments: Vec<u8>,
}

thread_local! {
    /// It has no destructor, since a program's own destructors run after a thread's and may still launch.
    static CONFIGURATIONS: Cell<ManuallyDrop<Vec<Configuration>>> = const { Cell::new(ManuallyDrop::new(Vec::new())) };
}

fn with_configurations<T>(action: impl FnOnce(&mut Vec<Configuration>) -> T) -> T {
    let mut all = ManuallyDrop::into_inner(CONFIGURATIONS.take());
    let result = action(&mut all);
    if !all.is_empty() {
        CONFIGURATIONS.set(ManuallyDrop::new(all));
    }
    result
}

fn last_configuration() -> Outcome<Configuration> {
    with_configurations(Vec::pop).ok_or(Error::MissingConfiguration)
}

fn function(kernel: Pointer) -> Outcome<Arc<Function>> {
    super::target_of(0)?;
    let Device { code, heap, .. } = &mut *device();
    code.function_to_launch(kernel, heap)
}

/// `hipKernelNodeParams`, which has all that any launch states.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Request {
    pub size: Sizes,
    pub extra: In<In<u8>>,
    pub kernel: Pointer,
    pub groups: Sizes,
    pub pointers: In<In<u8>>,
    pub lds: u32,
}

impl Request {
    pub(super) fn work(self) -> Outcome<Work> {
        let function = function(self.kernel)?;
        let arguments = function.arguments(self.pointers, self.extra)?;
        let launch = Launch::new(function, self.groups, self.size, self.lds.into(), arguments)?;
        Ok(Work::Kernel(Arc::new(launch), self.kernel))
    }

    /// Either event may be null.
    fn submit(self, stream: Handle, [start, stop]: [Handle; 2]) -> Outcome {
        let record = |event| if event == Handle::NULL { Ok(()) } else { submit(stream, Work::Record(event)) };
        let work = self.work()?;
        record(start).and_then(|()| submit(stream, work)).and_then(|()| record(stop))
    }
}

fn bytes_of_lds(lds: u64) -> u32 {
    lds.try_into().unwrap_or(u32::MAX)
}

exports!(
    #[also("hipConfigureCall")]
    fn __hipPushCallConfiguration(groups: Sizes, size: Sizes, lds: u64, stream: Handle) {
        with_configurations(|all| all.push(Configuration { groups, size, lds, stream, arguments: Vec::new() }));
        Ok(())
    }

    fn __hipPopCallConfiguration(groups: Out<Sizes>, size: Out<Sizes>, lds: Out<u64>, stream: Out<Handle>) {
        let last = last_configuration()?;
        groups.put(last.groups).and(size.put(last.size)).and(lds.put(last.lds)).and(stream.put(last.stream))
    }

    fn hipSetupArgument(value: In<u8>, size: usize, offset: usize) {
        require(size.max(offset) < 1 << 24)?;
        with_configurations(|all| {
            let arguments = &mut all.last_mut().ok_or(Error::MissingConfiguration)?.arguments;
            arguments.resize(arguments.len().max(offset + size), 0);
            value.bytes(size).map(|value| arguments[offset..][..size].copy_from_slice(value))
        })
    }

    fn hipLaunchByPtr(kernel: Pointer) {
        let Configuration { groups, size, lds, stream, arguments } = last_configuration()?;
        submit(stream, Work::Kernel(Arc::new(Launch::new(function(kernel)?, groups, size, lds, arguments)?), kernel))
    }

    #[also("hipLaunchKernel_spt")]
    fn hipLaunchKernel(kernel: Pointer, groups: Sizes, size: Sizes, pointers: In<In<u8>>, lds: u64, stream: Handle) {
        hipExtLaunchKernel(kernel, groups, size, pointers, lds, stream, Handle::NULL, Handle::NULL)
    }

    fn hipExtLaunchKernel(
        kernel: Pointer,
        groups: Sizes,
        size: Sizes,
        pointers: In<In<u8>>,
        lds: u64,
        stream: Handle,
        start: Handle,
        stop: Handle,
    ) {
        Request { kernel, groups, size, lds: bytes_of_lds(lds), pointers, extra: In::NULL }
            .submit(stream, [start, stop])
    }

    fn hipModuleLaunchKernel(
        kernel: Pointer,
        across: u32,
        down: u32,
        deep: u32,
        x: u32,
        y: u32,
        z: u32,
        lds: u32,
        stream: Handle,
        pointers: In<In<u8>>,
        extra: In<In<u8>>,
    ) {
        let (groups, size) = (Sizes([across, down, deep]), Sizes([x, y, z]));
        Request { kernel, groups, size, lds, pointers, extra }.submit(stream, [Handle::NULL; 2])
    }

    /// Its grid is in work-items. Headers before ROCm 6 declared it for C++.
    #[also(
        "hipHccModuleLaunchKernel",
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j",
        "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"
    )]
    fn hipExtModuleLaunchKernel(
        kernel: Pointer,
        across: u32,
        down: u32,
        deep: u32,
        x: u32,
        y: u32,
        z: u32,
        lds: u64,
        stream: Handle,
        pointers: In<In<u8>>,
        extra: In<In<u8>>,
        start: Handle,
        stop: Handle,
    ) {
        let axes = [(across, x), (down, y), (deep, z)].map(|(items, size)| (items, size.min(items)));
        if axes.iter().any(|&(items, size)| size != 0 && items % size != 0) {
            return Err(report::lacks("grids that end in part of a group"));
        }
        let groups = Sizes(axes.map(|(items, size)| items.checked_div(size).unwrap_or(0)));
        let size = Sizes(axes.map(|(_, size)| size));
        Request { kernel, groups, size, lds: bytes_of_lds(lds), pointers, extra }.submit(stream, [start, stop])
    }
);
