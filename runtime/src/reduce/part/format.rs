//! The bytes of a part and of a model's edge. docs/parts.md describes them, and a change to them needs a new version.

use rowjet_abi::ElementType;
use xxhash_rust::xxh3::xxh3_64;

use crate::array::{Packed, element_count};
use crate::base::{Error, PartError};

const VERSION: u64 = 1;

const WORD_BYTES: usize = size_of::<u64>();

/// The first bytes, which say what the rest are.
pub(crate) type Magic = [u8; WORD_BYTES];

pub(crate) struct Writer(Vec<u8>);

impl Writer {
    pub fn new(magic: Magic) -> Self {
        let mut writer = Self(magic.to_vec());
        writer.word(VERSION);
        writer
    }

    pub fn word(&mut self, word: u64) {
        self.0.extend(word.to_le_bytes());
    }

    pub fn text(&mut self, text: &str) {
        self.word(text.len() as u64);
        self.0.extend(text.as_bytes());
    }

    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.word(items.len() as u64);
        items.iter().for_each(|item| write(self, item));
    }

    /// Writes which of `choices` is `chosen`.
    pub fn choice<T: PartialEq>(&mut self, choices: &[T], chosen: &T) {
        self.word(choices.iter().position(|choice| choice == chosen).expect("every choice is listed") as u64);
    }

    pub fn element_type(&mut self, ty: ElementType) {
        self.choice(ElementType::ALL, &ty);
    }

    pub fn shape(&mut self, shape: &[usize]) {
        self.list(shape, |writer, &extent| writer.word(extent as u64));
    }

    /// Writes an array's elements, and neither their type nor its shape.
    pub fn elements(&mut self, array: &Packed) {
        let start = self.0.len();
        self.0.extend(array.bytes());
        swap_unless_little_endian(&mut self.0[start..], array.ty());
    }

    pub fn array(&mut self, array: &Packed) {
        self.element_type(array.ty());
        self.shape(array.shape());
        self.elements(array);
    }

    /// A hash of all that has been written.
    pub fn checksum(&self) -> u64 {
        xxh3_64(&self.0)
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.word(self.checksum());
        self.0
    }
}

/// The bytes that have yet to be read. It allocates no more than they could hold, whatever lengths they claim.
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(magic: Magic, bytes: &'a [u8]) -> Result<Self, Error> {
        let (checked, checksum) = bytes.split_last_chunk().ok_or_else(too_short)?;
        let mut reader = Self(checked);
        if reader.take(magic.len())? != magic {
            return Err(damaged("they start as something else"));
        }
        let found = reader.word()?;
        if found != VERSION {
            return Err(PartError::Version { found, supported: VERSION }.into());
        }
        if u64::from_le_bytes(*checksum) != xxh3_64(checked) {
            return Err(damaged("their checksum is wrong"));
        }
        Ok(reader)
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8], Error> {
        self.0.split_off(..len).ok_or_else(too_short)
    }

    pub fn word(&mut self) -> Result<u64, Error> {
        let (word, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(u64::from_le_bytes(*word))
    }

    pub fn text(&mut self) -> Result<String, Error> {
        let len = self.word()? as usize;
        str::from_utf8(self.take(len)?).map(String::from).map_err(|_| damaged("a name is not UTF-8"))
    }

    /// `read` must take at least one byte.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        (0..self.word()?).map(|_| read(self)).collect()
    }

    pub fn choice<T: Copy>(&mut self, choices: &[T]) -> Result<T, Error> {
        choices.get(self.word()? as usize).copied().ok_or_else(|| damaged("a type or an operation is unknown"))
    }

    pub fn element_type(&mut self) -> Result<ElementType, Error> {
        self.choice(ElementType::ALL)
    }

    pub fn shape(&mut self) -> Result<Vec<usize>, Error> {
        let shape = self.list(|reader| Ok(reader.word()? as usize))?;
        element_count(&shape).map_err(|_| damaged("a shape is too large"))?;
        Ok(shape)
    }

    pub fn elements(&mut self, ty: ElementType, shape: &[usize]) -> Result<Packed, Error> {
        let count = element_count(shape).map_err(|_| too_short())?;
        let bytes = self.take(count.saturating_mul(ty.size()))?;
        let mut array = Packed::zeros(ty, shape)?;
        array.bytes_mut().copy_from_slice(bytes);
        swap_unless_little_endian(array.bytes_mut(), ty);
        Ok(array)
    }

    pub fn array(&mut self) -> Result<Packed, Error> {
        let ty = self.element_type()?;
        let shape = self.shape()?;
        self.elements(ty, &shape)
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.0.is_empty() { Ok(()) } else { Err(damaged("they go on after their end")) }
    }
}

pub(crate) fn damaged(cause: &'static str) -> Error {
    PartError::Damaged { cause }.into()
}

fn too_short() -> Error {
    damaged("they end too soon")
}

fn swap_unless_little_endian(elements: &mut [u8], ty: ElementType) {
    if cfg!(target_endian = "big") {
        elements.chunks_exact_mut(ty.size()).for_each(<[u8]>::reverse);
    }
}
