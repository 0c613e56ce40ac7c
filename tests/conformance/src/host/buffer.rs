//! The memory of one operand, laid out as a GPU's contiguous entry points want it.

use rowjet_abi::ElementType;

use crate::operands::Bits;

/// The widest access that a kernel makes, in bytes.
const ALIGNMENT: usize = 16;

/// An array stored column by column. Its leading axes are the *positions* within a column, and each column is aligned.
pub struct Buffer {
    shape: Vec<usize>,
    leading_axes: usize,
    /// Bytes in one element.
    size: usize,
    units: Vec<Unit>,
}

#[derive(Clone, Copy)]
#[repr(align(16))]
struct Unit([u8; ALIGNMENT]);

impl Buffer {
    /// A copy of an array. If all of its axes are leading, it is row-major.
    pub fn new(ty: ElementType, bits: &Bits, leading_axes: usize) -> Buffer {
        let mut buffer = Buffer { shape: bits.shape().into(), leading_axes, size: ty.size(), units: Vec::new() };
        buffer.units = vec![Unit([0x5a; ALIGNMENT]); buffer.columns() * buffer.pitch() / ALIGNMENT];
        for (element, bits) in bits.iter().enumerate() {
            let byte = buffer.first_byte(element);
            let size = buffer.size;
            buffer.units[byte / ALIGNMENT].0[byte % ALIGNMENT..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        buffer
    }

    /// What it holds now.
    pub fn bits(&self) -> Bits {
        let element = |element: usize| {
            let byte = self.first_byte(element);
            let mut bytes = [0; 8];
            bytes[..self.size].copy_from_slice(&self.units[byte / ALIGNMENT].0[byte % ALIGNMENT..][..self.size]);
            u64::from_le_bytes(bytes)
        };
        let elements = (0..self.shape.iter().product()).map(element).collect();
        Bits::from_shape_vec(&*self.shape, elements).expect("as many as the shape has")
    }

    pub fn address(&mut self) -> u64 {
        self.units.as_mut_ptr() as u64
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The stride in bytes along each axis that is not a leading one.
    pub fn column_strides(&self) -> Vec<u64> {
        let after = |axis: usize| self.shape[axis + 1..].iter().product::<usize>();
        (self.leading_axes..self.shape.len()).map(|axis| (after(axis) * self.pitch()) as u64).collect()
    }

    fn columns(&self) -> usize {
        self.shape[self.leading_axes..].iter().product()
    }

    /// Bytes from one column to the next.
    fn pitch(&self) -> usize {
        (self.shape[..self.leading_axes].iter().product::<usize>() * self.size).next_multiple_of(ALIGNMENT)
    }

    /// Where the element with this row-major number starts.
    fn first_byte(&self, element: usize) -> usize {
        element % self.columns() * self.pitch() + element / self.columns() * self.size
    }
}
