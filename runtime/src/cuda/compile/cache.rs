//! Compiled kernels on disk. The cache only ever saves time: whatever goes wrong with it is a miss.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etcetera::BaseStrategy;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::base::Settings;

/// The hexadecimal digits in the name of an entry.
const NAME_DIGITS: usize = 32;

/// What follows them. Nothing else in the directory is ever deleted.
const EXTENSIONS: [&str; 2] = ["cubin", "nvrtc"];

/// One file of the cache. It holds a checksum of its key and contents, and then the contents.
pub(super) struct Entry {
    /// `None` if there is no cache directory, in which case every read misses.
    path: Option<PathBuf>,
    /// The hash of the key, which is also the file's name.
    key: [u8; 16],
    /// The most bytes that all the entries of the directory may have.
    limit: u64,
}

impl Entry {
    /// The entry for `key` in a device's cache. The extension is one of [`EXTENSIONS`].
    pub fn new(settings: &Settings, extension: &str, key: &[&[u8]]) -> Self {
        Self::within(settings.cache_dir.as_deref(), settings.cache_limit, extension, key)
    }

    /// The entry for `key` in `directory`, or else in the user's cache directory.
    fn within(directory: Option<&Path>, limit: u64, extension: &str, key: &[&[u8]]) -> Self {
        let user_directory = || {
            let strategy = etcetera::base_strategy::choose_native_strategy().ok()?;
            Some(strategy.cache_dir().join("rowjet"))
        };
        let directory = directory.map(Path::to_owned).or_else(user_directory);
        let key = hash(key);
        let name = format!("{:0NAME_DIGITS$x}.{extension}", u128::from_le_bytes(key));
        Self { path: directory.map(|directory| directory.join(name)), key, limit }
    }

    pub fn exists(&self) -> bool {
        self.path.as_deref().is_some_and(Path::is_file)
    }

    /// The contents, if they are there and whole.
    pub fn read(&self) -> Option<Vec<u8>> {
        let path = self.path.as_ref()?;
        let file = fs::read(path).ok()?;
        // The time says when it was last used. A cache that cannot be written is never trimmed, and needs none.
        let _ = fs::File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        let (checksum, contents) = file.split_first_chunk()?;
        (*checksum == hash(&[&self.key, contents])).then(|| contents.to_vec())
    }

    /// Replaces the file in one step, so that another process sees the old entry or the new.
    pub fn write(&self, contents: &[u8]) {
        // A failure costs only a later miss.
        let _ = self.try_write(contents);
    }

    fn try_write(&self, contents: &[u8]) -> io::Result<()> {
        let path = self.path.as_deref().ok_or(io::ErrorKind::NotFound)?;
        let directory = path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(&hash(&[&self.key, contents]))?;
        file.write_all(contents)?;
        file.persist(path)?;
        trim(directory, self.limit)
    }
}

/// Deletes the entries that were used longest ago, until the rest have no more than so many bytes.
fn trim(directory: &Path, limit: u64) -> io::Result<()> {
    let describe = |file: fs::DirEntry| {
        let about = file.metadata().ok().filter(fs::Metadata::is_file)?;
        let name = file.file_name();
        let (digits, extension) = name.to_str()?.split_once('.')?;
        let is_hash = digits.len() == NAME_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        (is_hash && EXTENSIONS.contains(&extension)).then_some((about.modified().ok()?, about.len(), file.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(directory)?.flatten().filter_map(describe).collect();
    entries.sort_unstable();
    let mut newer_bytes = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        newer_bytes += bytes;
        if newer_bytes > limit {
            // Another process may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// Each part is hashed alone first, so that moving a boundary between parts changes the result.
fn hash(parts: &[&[u8]]) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(&xxh3_128(part).to_le_bytes());
    }
    hasher.digest128().to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(directory: &Path, key: &[&[u8]]) -> Entry {
        Entry::within(Some(directory), u64::MAX, "cubin", key)
    }

    #[test]
    fn the_entries_used_longest_ago_make_room() {
        let directory = tempfile::tempdir().unwrap();
        let users_file = directory.path().join("mine.cubin");
        fs::write(&users_file, [0; 5000]).unwrap();
        let entries = [0, 1, 2, 3].map(|key| Entry::within(Some(directory.path()), 3500, "cubin", &[&[key]]));
        for (seconds, entry) in (0..).zip(&entries[..3]) {
            entry.write(&[0; 1000]);
            let file = fs::File::options().write(true).open(entry.path.as_ref().unwrap()).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(seconds)).unwrap();
        }
        entries[0].read().unwrap();
        entries[3].write(&[0; 1000]);
        assert_eq!(entries.map(|entry| entry.exists()), [true, false, true, true]);
        assert!(users_file.exists());
    }

    #[test]
    fn an_entry_is_found_by_its_whole_key() {
        let directory = tempfile::tempdir().unwrap();
        let directory = &directory.path().join("not made yet");
        entry(directory, &[b"ab", b"c"]).write(b"code");
        assert_eq!(entry(directory, &[b"ab", b"c"]).read().unwrap(), b"code");
        assert_eq!(entry(directory, &[b"a", b"bc"]).read(), None);
    }

    #[test]
    fn a_damaged_entry_is_a_miss_and_can_be_replaced() {
        let directory = tempfile::tempdir().unwrap();
        let ours = entry(directory.path(), &[b"ours"]);
        let other = entry(directory.path(), &[b"other"]);
        ours.write(b"code");
        other.write(b"code");
        let path = ours.path.as_ref().unwrap();
        let whole = fs::read(path).unwrap();
        let misplaced = fs::read(other.path.unwrap()).unwrap();
        let flipped = (0..whole.len()).map(|at| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat());
        let cut = (0..whole.len()).map(|len| whole[..len].to_vec());
        for damaged in flipped.chain(cut).chain([misplaced]) {
            fs::write(path, damaged).unwrap();
            assert_eq!(ours.read(), None);
        }
        ours.write(b"code");
        assert_eq!(ours.read().unwrap(), b"code");
    }

    #[test]
    fn a_directory_that_cannot_be_written_is_harmless() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let entry = entry(&file.path().join("under a file"), &[b"key"]);
        entry.write(b"code");
        assert_eq!(entry.read(), None);
    }

    #[test]
    fn a_directory_with_an_entrys_name_is_a_miss_and_leaves_no_litter() {
        let directory = tempfile::tempdir().unwrap();
        let entry = entry(directory.path(), &[b"key"]);
        fs::create_dir(entry.path.as_ref().unwrap()).unwrap();
        entry.write(b"code");
        assert_eq!(entry.read(), None);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }

    #[test]
    fn readers_never_see_half_an_entry() {
        let directory = tempfile::tempdir().unwrap();
        let entry = entry(directory.path(), &[b"key"]);
        let contents = vec![7; 100_000];
        entry.write(&contents);
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| (0..50).for_each(|_| entry.write(&contents)));
            }
            (0..50).for_each(|_| assert_eq!(entry.read().as_ref(), Some(&contents)));
        });
    }
}
