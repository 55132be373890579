//! Allocation in a stream's order. A pool keeps nothing for later, so that a use after a free is a finding.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::memory::hipMalloc;
use super::target_of;
use crate::device::{device, locked};
use crate::error::{Error, Outcome, require};
use crate::foreign::{In, Out, Pointer};
use crate::handles::Handle;
use crate::report;
use crate::streams::submit;
use crate::work::Work;

const DEFAULT: Handle = Handle(0x20);
/// The attributes before it are switches, and those after it are statistics.
const RELEASE_THRESHOLD: u32 = 4;

struct Pools {
    /// With the values of their attributes.
    all: BTreeMap<Handle, [u64; 4]>,
    current: Handle,
}

static POOLS: Mutex<Pools> = Mutex::new(Pools { all: BTreeMap::new(), current: DEFAULT });

fn with_attributes<T>(pool: Handle, action: impl FnOnce(&mut [u64; 4]) -> T) -> Outcome<T> {
    let mut pools = locked(&POOLS);
    require(pool == DEFAULT || pools.all.contains_key(&pool))?;
    Ok(action(pools.all.entry(pool).or_insert([1, 1, 1, 0])))
}

fn index_of(attribute: u32) -> Outcome<usize> {
    match attribute {
        1..=RELEASE_THRESHOLD => Ok(attribute as usize - 1),
        5..=8 => Err(report::lacks("the statistics of memory pools")),
        _ => Err(Error::InvalidValue),
    }
}

exports!(
    fn hipMallocAsync(out: Out<Pointer>, size: u64, stream: Handle) {
        if size == 0 || device().streams.named(stream)?.frontier.is_none() {
            return hipMalloc(out, size);
        }
        out.put_new(|| {
            let (start, node) = device().heap.reserve(size)?;
            submit(stream, Work::Allocate(start, size, node)).map(|()| start)
        })
    }

    fn hipMallocFromPoolAsync(out: Out<Pointer>, size: u64, pool: Handle, stream: Handle) {
        hipMemPoolTrimTo(pool).and_then(|()| hipMallocAsync(out, size, stream))
    }

    fn hipFreeAsync(start: Pointer, stream: Handle) {
        if start.0 == 0 { Ok(()) } else { submit(stream, Work::Free(start)) }
    }

    fn hipDeviceGetDefaultMemPool(pool: Out<Handle>, number: i32) {
        target_of(number).and_then(|_| pool.put(DEFAULT))
    }

    fn hipDeviceGetMemPool(pool: Out<Handle>, number: i32) {
        target_of(number).and_then(|_| pool.put(locked(&POOLS).current))
    }

    fn hipDeviceSetMemPool(number: i32, pool: Handle) {
        target_of(number).and(hipMemPoolTrimTo(pool)).map(|()| locked(&POOLS).current = pool)
    }

    fn hipMemPoolCreate(out: Out<Handle>, properties: In<u32>) {
        let pool = Handle::new();
        properties.get().and_then(|_| out.put(pool)).map(|()| _ = locked(&POOLS).all.insert(pool, [1, 1, 1, 0]))
    }

    fn hipMemPoolDestroy(pool: Handle) {
        let mut pools = locked(&POOLS);
        require(pool != DEFAULT && pools.all.remove(&pool).is_some())?;
        pools.current = if pools.current == pool { DEFAULT } else { pools.current };
        Ok(())
    }

    #[also("hipMemPoolSetAccess")]
    fn hipMemPoolTrimTo(pool: Handle) {
        with_attributes(pool, |_| ())
    }

    fn hipMemPoolGetAccess(flags: Out<u32>, pool: Handle) {
        const READ_AND_WRITE: u32 = 3;
        hipMemPoolTrimTo(pool).and_then(|()| flags.put(READ_AND_WRITE))
    }

    fn hipMemPoolSetAttribute(pool: Handle, attribute: u32, value: In<u64>) {
        let index = index_of(attribute)?;
        let value = if attribute == RELEASE_THRESHOLD { value.get()? } else { value.cast::<u32>().get()?.into() };
        with_attributes(pool, |attributes| attributes[index] = value)
    }

    fn hipMemPoolGetAttribute(pool: Handle, attribute: u32, out: Out<u64>) {
        let value = with_attributes(pool, |attributes| *attributes)?[index_of(attribute)?];
        if attribute == RELEASE_THRESHOLD { out.put(value) } else { out.cast().put(value as u32) }
    }
);
