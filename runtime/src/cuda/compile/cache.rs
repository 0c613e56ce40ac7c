//! Compiled kernels on disk. The cache only ever saves time: whatever goes wrong with it is a miss.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// One file of the cache. It holds a checksum of its key and contents, and then the contents.
pub(super) struct Entry {
    /// `None` if there is no cache directory, in which case every read misses.
    path: Option<PathBuf>,
    /// The hash of the key, which is also the file's name.
    key: [u8; 16],
}

impl Entry {
    /// The entry for `key` in `directory`, or else in the user's cache directory.
    pub fn new(directory: Option<&Path>, extension: &str, key: &[&[u8]]) -> Self {
        let user_directory = || {
            let strategy = etcetera::base_strategy::choose_native_strategy().ok()?;
            Some(strategy.cache_dir().join("rowjet"))
        };
        let directory = directory.map(Path::to_owned).or_else(user_directory);
        let key = hash(key);
        let name = format!("{:032x}.{extension}", u128::from_le_bytes(key));
        Self { path: directory.map(|directory| directory.join(name)), key }
    }

    pub fn exists(&self) -> bool {
        self.path.as_deref().is_some_and(Path::is_file)
    }

    /// The contents, if they are there and whole.
    pub fn read(&self) -> Option<Vec<u8>> {
        let file = fs::read(self.path.as_ref()?).ok()?;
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
        Ok(())
    }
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
        Entry::new(Some(directory), "cubin", key)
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
