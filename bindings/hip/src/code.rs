//! The program's code: fat binaries, which are opened when they are first used, and modules.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Arc;

use gfxasm_exec::Module;
use gfxasm_support::Escaped;

use crate::error::{Error, Outcome};
use crate::foreign::{In, Pointer, Text};
use crate::handles::{Handle, Handles};
use crate::heap::{Heap, Kind};
use crate::image::{self, Refusal};
use crate::launch::Function;
use crate::options::options;
use crate::report;

pub struct Code {
    binaries: Handles<Binary>,
    pub functions: Handles<Arc<Function>>,
    /// Kernels and variables, by the addresses that stand for them on the host.
    symbols: HashMap<Pointer, Symbol>,
}

#[derive(Default)]
struct Binary {
    /// A module has none, since the program may free its image.
    image: Option<In<u8>>,
    loaded: Option<Result<Loaded, Refusal>>,
    symbols: Vec<Pointer>,
    /// Its `__managed__` variables. The code reaches each through a pointer of that name.
    managed: Vec<(String, Pointer)>,
}

struct Loaded {
    module: Module,
    functions: HashMap<String, Handle>,
    variables: HashMap<String, (Pointer, u64)>,
}

#[derive(Clone, Copy)]
struct Symbol {
    binary: Handle,
    meaning: Meaning,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    /// With its handle, once it has one.
    Kernel(Text, Handle),
    Variable(Text),
    Managed(Pointer, u64),
}

/// The bytes from an image's start to the end of the memory that holds it, and a name for messages.
pub fn readable(image: In<u8>) -> Outcome<(&'static [u8], String)> {
    let mapping = image::mapping(image.address()).ok_or(Error::InvalidValue)?;
    let name = mapping.file.map_or("a module".into(), |file| Escaped(file.as_bytes()).to_string());
    Ok((image.bytes((mapping.end - image.address()) as usize)?, name))
}

impl Loaded {
    fn new(bytes: &[u8], name: &str, heap: &mut Heap) -> Result<Loaded, Refusal> {
        let target = options().map_err(|error| (error, "there is no device".into()))?.target;
        let module = image::choose(bytes, target, |object| {
            let loaded = Module::load(object, heap.memory_mut());
            loaded.map_err(|cause| (Error::InvalidImage, format!("cannot be loaded: {cause}")))
        });
        let module = module.map_err(|(error, cause)| (error, format!("{name} {cause}")))?;
        let variables = module.variables().into_iter().map(|it| (it.name, (Pointer(it.address), it.size))).collect();
        Ok(Loaded { module, functions: HashMap::new(), variables })
    }

    fn unload(self, functions: &mut Handles<Arc<Function>>, heap: &mut Heap) {
        self.functions.into_values().for_each(|function| _ = functions.remove(function));
        heap.memory_mut().free(self.module.address());
    }
}

impl Binary {
    fn open(&mut self, heap: &mut Heap) -> Result<&mut Loaded, Refusal> {
        let loaded = self.loaded.get_or_insert_with(|| {
            let unread = |_| (Error::InvalidImage, "a fat binary is not of a known form".to_owned());
            let (bytes, name) = readable(self.image.unwrap_or(In::NULL)).map_err(unread)?;
            let loaded = Loaded::new(bytes, &name, heap)?;
            for (name, storage) in &self.managed {
                let Some(&(pointer, 8)) = loaded.variables.get(name) else { continue };
                let image = heap.memory.holding(pointer.0);
                image.inspect(|image| image.write(pointer.0 - image.address(), &storage.0.to_le_bytes()));
            }
            Ok(loaded)
        });
        loaded.as_mut().map_err(|refusal| refusal.clone())
    }
}

fn warned((error, cause): Refusal) -> Error {
    report::warning(cause);
    error
}

impl Code {
    pub fn new() -> Code {
        let (binaries, functions) = (Handles::new(Error::InvalidHandle), Handles::new(Error::InvalidHandle));
        Code { binaries, functions, symbols: HashMap::new() }
    }

    pub fn register(&mut self, image: In<u8>) -> Handle {
        self.binaries.add(Binary { image: Some(image), ..Binary::default() })
    }

    /// Several binaries can have the same instance of a template, and then the first serves.
    pub fn name(&mut self, binary: Handle, host: Pointer, meaning: Meaning) -> Outcome {
        self.binaries.get(binary)?.symbols.push(host);
        self.symbols.entry(host).or_insert(Symbol { binary, meaning });
        Ok(())
    }

    pub fn add_managed(&mut self, binary: Handle, name: String, storage: Pointer) -> Outcome {
        self.binaries.get(binary).map(|binary| binary.managed.push((name, storage)))
    }

    pub fn load(&mut self, bytes: &[u8], name: &str, heap: &mut Heap) -> Outcome<Handle> {
        let loaded = Loaded::new(bytes, name, heap).map_err(warned)?;
        let mut managed = Vec::new();
        // No host code registers a module's `__managed__` variables, so their first values come from the object.
        for (name, &(storage, _)) in &loaded.variables {
            let pointer = name.strip_suffix(".managed").and_then(|name| loaded.variables.get(name));
            if let (Some(&(pointer, 8)), Some(image)) = (pointer, heap.memory.holding(storage.0).cloned()) {
                let mut value = vec![0; loaded.variables[name].1 as usize];
                image.read(storage.0 - image.address(), &mut value);
                let shared = heap.allocate_variable(&value)?;
                image.write(pointer.0 - image.address(), &shared.0.to_le_bytes());
                managed.push((name.trim_end_matches(".managed").to_owned(), shared));
            }
        }
        Ok(self.binaries.add(Binary { loaded: Some(Ok(loaded)), managed, ..Binary::default() }))
    }

    pub fn unload(&mut self, handle: Handle, heap: &mut Heap) -> Outcome {
        let binary = self.binaries.remove(handle)?;
        for host in binary.symbols {
            if self.symbols.get(&host).is_some_and(|symbol| symbol.binary == handle) {
                self.symbols.remove(&host);
            }
        }
        // A fat binary goes while the program exits, and a later destructor may still read its managed variables.
        if binary.image.is_none() {
            binary.managed.iter().for_each(|(_, storage)| _ = heap.free(*storage, &[Kind::Variable]));
        }
        binary.loaded.into_iter().flatten().for_each(|loaded| loaded.unload(&mut self.functions, heap));
        Ok(())
    }

    pub fn is_loaded(&mut self, binary: Handle) -> bool {
        self.binaries.get(binary).is_ok_and(|binary| binary.loaded.is_some())
    }

    pub fn reset(&mut self, heap: &mut Heap) {
        for binary in self.binaries.all.values_mut() {
            binary.loaded.take().into_iter().flatten().for_each(|loaded| loaded.unload(&mut self.functions, heap));
        }
        self.binaries.all.retain(|_, binary| binary.image.is_some());
    }

    pub fn kernel_count(&mut self, binary: Handle, heap: &mut Heap) -> Outcome<usize> {
        Ok(self.binaries.get(binary)?.open(heap).map_err(warned)?.module.kernel_names().len())
    }

    pub fn function_named(&mut self, binary: Handle, name: &str, heap: &mut Heap) -> Outcome<Handle> {
        let loaded = self.binaries.get(binary)?.open(heap).map_err(warned)?;
        if let Some(&known) = loaded.functions.get(name) {
            return Ok(known);
        }
        let kernel = loaded.module.kernel(Some(name)).map_err(|error| match error {
            gfxasm_exec::LoadError::Kernel(_) => Error::NotFound,
            cause => warned((Error::InvalidImage, format!("{}: {cause}", Escaped(name.as_bytes())))),
        })?;
        let symbol = CString::new(name).unwrap_or_default();
        let handle = self.functions.add(Arc::new(Function::new(loaded.module.clone(), kernel, symbol)));
        loaded.functions.insert(name.into(), handle);
        Ok(handle)
    }

    /// `host` is a kernel's address on the host, or already its handle.
    pub fn function_handle(&mut self, host: Pointer, heap: &mut Heap) -> Outcome<Handle> {
        let Some(&Symbol { binary, meaning: Meaning::Kernel(name, known) }) = self.symbols.get(&host) else {
            return self.functions.get(Handle(host.0)).map(|_| Handle(host.0)).or(Err(Error::InvalidDeviceFunction));
        };
        if self.functions.get(known).is_ok() {
            return Ok(known);
        }
        let found = self.function_named(binary, &name.string()?, heap);
        let handle =
            found.map_err(|error| if error == Error::NotFound { Error::InvalidDeviceFunction } else { error })?;
        self.symbols.insert(host, Symbol { binary, meaning: Meaning::Kernel(name, handle) });
        Ok(handle)
    }

    pub fn function(&mut self, host: Pointer, heap: &mut Heap) -> Outcome<Arc<Function>> {
        let handle = self.function_handle(host, heap)?;
        self.functions.get(handle).cloned()
    }

    /// Few programs look at what a launch returns, so one that has no code fails the run.
    pub fn function_to_launch(&mut self, host: Pointer, heap: &mut Heap) -> Outcome<Arc<Function>> {
        if let Some(symbol) = self.symbols.get(&host)
            && let Err((error, cause)) = self.binaries.get(symbol.binary)?.open(heap)
        {
            report::failure(cause);
            return Err(error);
        }
        self.function(host, heap)
    }

    /// Its address and size.
    pub fn variable_named(&mut self, binary: Handle, name: &str, heap: &mut Heap) -> Outcome<(Pointer, u64)> {
        let binary = self.binaries.get(binary)?;
        let managed = binary.managed.iter().find(|(own, _)| own == name).and_then(|(_, storage)| heap.block(*storage));
        match managed {
            Some(block) => Ok((block.start, block.size)),
            None => binary.open(heap).map_err(warned)?.variables.get(name).copied().ok_or(Error::NotFound),
        }
    }

    pub fn variable(&mut self, host: Pointer, heap: &mut Heap) -> Outcome<(Pointer, u64)> {
        match self.symbols.get(&host).copied() {
            Some(Symbol { meaning: Meaning::Managed(storage, size), .. }) => Ok((storage, size)),
            Some(Symbol { binary, meaning: Meaning::Variable(name) }) => {
                let found = self.variable_named(binary, &name.string()?, heap);
                found.map_err(|error| if error == Error::NotFound { Error::InvalidSymbol } else { error })
            }
            _ => Err(Error::InvalidSymbol),
        }
    }
}
