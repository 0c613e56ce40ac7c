//! Numbers of any element type, kept as their bits extended with zeros.

use half::{bf16, f16};

use rowjet_abi::ElementType;

/// What the bits of a number mean, for one element type.
pub(super) trait Bits: Copy {
    /// The distance from 1 to the next float, and from 0 to the next; `None` for any other type.
    fn spacing(self) -> Option<(f64, f64)>;

    /// The value of a float.
    fn float(self, bits: u64) -> Option<f64>;

    /// The nearest float of this type.
    fn nearest(self, value: f64) -> u64;

    /// Whether two numbers have the same bits, or are both NaN.
    fn same(self, a: u64, b: u64) -> bool;

    /// The shortest text that tells the number from every other of its type.
    fn show(self, bits: u64) -> String;
}

impl Bits for ElementType {
    fn spacing(self) -> Option<(f64, f64)> {
        let epsilon = match self {
            Self::F64 => f64::EPSILON,
            Self::F32 => f32::EPSILON.into(),
            Self::F16 => f16::EPSILON.into(),
            Self::Bf16 => bf16::EPSILON.into(),
            _ => return None,
        };
        self.float(1).map(|least| (epsilon, least))
    }

    fn float(self, bits: u64) -> Option<f64> {
        match self {
            Self::F64 => Some(f64::from_bits(bits)),
            Self::F32 => Some(f32::from_bits(bits as u32).into()),
            Self::F16 => Some(f16::from_bits(bits as u16).into()),
            Self::Bf16 => Some(bf16::from_bits(bits as u16).into()),
            _ => None,
        }
    }

    fn nearest(self, value: f64) -> u64 {
        match self {
            Self::F32 => (value as f32).to_bits().into(),
            Self::F16 => f16::from_f64(value).to_bits().into(),
            Self::Bf16 => bf16::from_f64(value).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    fn same(self, a: u64, b: u64) -> bool {
        a == b || [a, b].iter().all(|&bits| self.float(bits).is_some_and(f64::is_nan))
    }

    fn show(self, bits: u64) -> String {
        match (self, self.float(bits)) {
            (Self::F64, Some(value)) => format!("{value:?}"),
            (_, Some(value)) => format!("{:?}", value as f32),
            (Self::I32, _) => (bits as i32).to_string(),
            (Self::I64, _) => (bits as i64).to_string(),
            (Self::Bool, _) => (bits != 0).to_string(),
            _ => bits.to_string(),
        }
    }
}

/// Reads a number of `size` bytes.
///
/// # Safety
///
/// There must be one at that address, aligned.
pub(super) unsafe fn read(address: *const u8, size: usize) -> u64 {
    // SAFETY: as the caller promises.
    unsafe {
        match size {
            1 => address.read().into(),
            2 => address.cast::<u16>().read().into(),
            4 => address.cast::<u32>().read().into(),
            _ => address.cast::<u64>().read(),
        }
    }
}

/// Numbers, and the extents that go with them.
pub(super) type Shaped = (Packed, Vec<usize>);

/// Numbers side by side, as kernels take them.
#[derive(Clone)]
pub(super) struct Packed {
    size: usize,
    len: usize,
    /// Words, so that any element is aligned.
    words: Vec<u64>,
}

impl Packed {
    pub fn zeros(size: usize, len: usize) -> Self {
        Self { size, len, words: vec![0; (size * len).div_ceil(8)] }
    }

    pub fn new(size: usize, numbers: impl ExactSizeIterator<Item = u64>) -> Self {
        let mut packed = Self::zeros(size, numbers.len());
        numbers.enumerate().for_each(|(position, bits)| packed.set(position, bits));
        packed
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn address(&self, position: usize) -> *const u8 {
        self.words.as_ptr().cast::<u8>().wrapping_add(position * self.size)
    }

    pub fn address_mut(&mut self, position: usize) -> *mut u8 {
        self.words.as_mut_ptr().cast::<u8>().wrapping_add(position * self.size)
    }

    pub fn get(&self, position: usize) -> u64 {
        assert!(position < self.len);
        // SAFETY: the position is in range.
        unsafe { read(self.address(position), self.size) }
    }

    pub fn set(&mut self, position: usize, bits: u64) {
        assert!(position < self.len);
        let address = self.address_mut(position);
        // SAFETY: the position is in range, and so aligned.
        unsafe {
            match self.size {
                1 => address.write(bits as u8),
                2 => address.cast::<u16>().write(bits as u16),
                4 => address.cast::<u32>().write(bits as u32),
                _ => address.cast::<u64>().write(bits),
            }
        }
    }
}
