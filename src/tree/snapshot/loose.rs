//! Git's loose objects, read and written without git.
//!
//! Starting `git fast-import` takes longer than all the rest of a stop. So a snapshot of a few edits
//! stores each new object as a file of its own, which git reads like any that it has written.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use miniz_oxide::DataFormat;
use miniz_oxide::deflate::CompressionLevel;
use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, TDEFLStatus, compress_to_output};
use miniz_oxide::inflate::decompress_to_vec_zlib;
use sha1::{Digest, Sha1};

use crate::sys::{files, owned};

/// Git compresses more than this quicker than we do, even with the time that it takes to start.
pub const MAX_BYTES: usize = 1 << 20;

/// An object's SHA-1.
pub type Id = [u8; 20];

/// An object's header and content, as git hashes and stores them.
pub struct Object(Vec<u8>);

impl Object {
    /// `kind` is `blob` or `tree`.
    pub fn new(kind: &str, content: &[u8]) -> Self {
        Self([format!("{kind} {}\0", content.len()).as_bytes(), content].concat())
    }

    pub fn id(&self) -> Id {
        Sha1::digest(&self.0).into()
    }

    /// The caller holds the store's lock, so that no repack removes the file meanwhile.
    pub fn write(&self, store: &Path) -> Result<Id> {
        let id = self.id();
        // A file that a power cut has damaged cannot be read, and is written again.
        if read(store, &files::hex(&id)).is_none() {
            files::write_scratch(&file(store, &files::hex(&id)), compress(&self.0)?)?;
        }
        Ok(id)
    }
}

thread_local! {
    /// A new one takes 300 kB of fresh memory, which costs more than compressing a small object.
    static COMPRESSOR: RefCell<Box<CompressorOxide>> = RefCell::new(Box::new(
        CompressorOxide::with_format_and_level(DataFormat::Zlib, CompressionLevel::BestSpeed),
    ));
}

fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut compressed = Vec::new();
    COMPRESSOR.with_borrow_mut(|compressor| {
        let (status, _) = compress_to_output(compressor, bytes, TDEFLFlush::Finish, |part| {
            compressed.extend_from_slice(part);
            true
        });
        compressor.reset();
        ensure!(status == TDEFLStatus::Done, "cannot compress a snapshot's object: {status:?}");
        Ok(compressed)
    })
}

/// The content of the object with this id in hexadecimal. `None` unless it is loose and whole.
pub fn read(store: &Path, id: &str) -> Option<Vec<u8>> {
    let mut object = decompress_to_vec_zlib(&std::fs::read(file(store, id)).ok()?).ok()?;
    let header_end = object.iter().position(|&byte| byte == 0)?;
    Some(object.split_off(header_end + 1))
}

pub fn exists(store: &Path, id: &str) -> bool {
    file(store, id).exists()
}

/// About how many there are. Ids spread evenly over 256 folders, so one of those is counted.
pub fn estimated_count(store: &Path) -> usize {
    std::fs::read_dir(store.join("objects/00")).map_or(0, Iterator::count) * 256
}

/// For when all that is needed of them has been packed.
pub fn remove_all(store: &Path) -> Result<()> {
    for entry in fs_err::read_dir(store.join("objects"))? {
        let entry = entry?;
        if entry.file_name().len() == 2 {
            owned::remove(&entry.path())?;
        }
    }
    Ok(())
}

fn file(store: &Path, id: &str) -> PathBuf {
    let (folder, name) = id.split_at_checked(2).unwrap_or_default();
    store.join("objects").join(folder).join(name)
}
