//! A container. An object that is put back in its own place can be found there again, with all the others.

use gfxasm_object::container::compressed::{Compression, Method};
use gfxasm_object::container::{self, Package, bundle};

/// Bundles in each compression, alone and inside other data, and an archive.
pub fn seeds() -> Vec<Vec<u8>> {
    let object = crate::elf::seeds().into_iter().min_by_key(Vec::len).unwrap();
    let ids = ["host-x86_64-unknown-linux-gnu", "hipv4-amdgcn-amd-amdhsa--gfx942"].map(str::as_bytes);
    let plain = bundle::write(&[(ids[0], &[]), (ids[1], &object)], 8);
    let methods = (1..=3).flat_map(|version| [Method::Zlib, Method::Zstd].map(|it| Compression::new(version, it)));
    let mut seeds: Vec<_> = methods.map(|method| method.unwrap().compress(&plain, None).unwrap()).collect();
    seeds.push([b"\0before\0", &plain[..], &[0; 64], &seeds[5], &object].concat());
    let member = format!("!<arch>\n{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", "a.o/", 0, 0, 0, 644, object.len());
    seeds.push([member.as_bytes(), &object].concat());
    seeds.push(plain);
    seeds
}

fn objects(package: &Package) -> Vec<Vec<u8>> {
    package.objects().flatten().map(|embedded| embedded.object.bytes().to_vec()).collect()
}

/// Gives whether it held a code object. A changed bundle is also tried compressed, since damage rarely passes the hash.
pub fn check(input: &[u8]) -> bool {
    _ = container::archive_members(input);
    if input.starts_with(bundle::MAGIC) {
        holds_objects(&Compression::new(3, Method::Zlib).unwrap().compress(input, Some(0)).unwrap());
    }
    holds_objects(input)
}

fn holds_objects(file: &[u8]) -> bool {
    let mut found = false;
    for package in container::packages(file).flatten() {
        assert!(package.range().end <= file.len());
        let Some(embedded) = package.objects().flatten().next() else { continue };
        found = true;
        let Ok(replacement) = package.replace(file, embedded.entry, embedded.object.bytes()) else { continue };
        let mut changed = Vec::new();
        replacement.write_to(&mut changed).unwrap();
        let again = Package::at(&changed, package.range().start).expect("the package is still there");
        assert!(objects(&again) == objects(&package), "replacing an object with itself changes the objects");
    }
    found
}
